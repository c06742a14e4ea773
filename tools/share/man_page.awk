# Makes a man page of a command's --help, read first, and of its Markdown page in doc/, if one follows.
# Variables: name, version.

function escape(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    return text ~ /^[.']/ ? "\\&" text : text
}

function inline(text,    link, target) {
    while (match(text, /\[[^]]*\]\([^)]*\)/)) {
        split(substr(text, RSTART + 1, RLENGTH - 2), link, /\]\(|#/)
        target = link[2] && link[2] != link[1] ? " (" link[2] ")" : ""
        text = substr(text, 1, RSTART - 1) link[1] target substr(text, RSTART + RLENGTH)
    }
    gsub(/\\\|/, "|", text)
    gsub(/\*\*/, "", text)
    text = escape(text)
    while (sub(/`/, "\\fB", text))
        sub(/`/, "\\fR", text)
    return text
}

function verbatim(on) {
    if (on != is_verbatim)
        print on ? ".PP\n.nf" : ".fi"
    is_verbatim = on
}

BEGIN {
    is_verbatim = 0
    print ".TH " toupper(name) " 1 \"\" \"Tarry " version "\" \"Tarry\"\n.nh\n.ad l"
    print ".SH NAME\n" name " \\- " escape(purpose) "\n.SH SYNOPSIS"
}

# The help: usage lines, a description, options with their text in a second column, then perhaps settings.
NR == FNR {
    if (/^Usage: / || (!section && /^ /)) {
        print escape(substr($0, 8)) "\n.br"
    } else if (/^Settings:/) {
        print ".SH ENVIRONMENT"
    } else if (/^  [^ ]/) {
        if (section != "OPTIONS")
            print ".SH " (section = "OPTIONS")
        gap = index(substr($0, 3) "  ", "  ")
        print ".TP\n\\fB" escape(substr($0, 3, gap - 1)) "\\fR"
        $0 = substr($0, gap + 2)
        if (sub(/^ +/, ""))
            print escape($0)
    } else if (NF) {
        if (!section)
            print ".SH " (section = "DESCRIPTION")
        sub(/^ +/, "")
        print escape($0)
    } else if (section) {
        print ".PP"
    }
    next
}

/^```/ { verbatim(is_fenced = !is_fenced); next }
is_fenced { print "    " escape($0); next }
/^    / && !is_in_item { verbatim(1); print escape($0); next }
{ verbatim(0) }
/^# / { print ".SH OVERVIEW"; next }
/^##+ / { sub(/^#+ /, ""); gsub(/`/, ""); print ".SH " escape(toupper($0)); next }
/^!\[/ { next }
!NF { table_rows = is_in_item = 0; print ".PP"; next }
/^- / { is_in_item = 1; print ".IP \\(bu 2\n" inline(substr($0, 3)); next }
/^\|/ {
    if (++table_rows == 2)
        next
    cells = split(substr($0, 3, length($0) - 4), cell, / \| /)
    for (i = 1; table_rows == 1 && i <= cells; i++)
        if (cell[i] !~ /`/)
            cell[i] = "`" cell[i] "`"
    print ".TP\n" inline(cell[1])
    for (i = 2; i <= cells; i++)
        print inline(cell[i]) (i < cells ? ";" : "")
    next
}
{ sub(/^ +/, ""); print inline($0) }

END {
    verbatim(0)
    others = "skin(1), scan(1), scout(1), square(1), "
    sub(name "\\(1\\), ", "", others)
    print ".SH SEE ALSO\n" others "and the manual in share/doc/tarry of the installed tree."
}
