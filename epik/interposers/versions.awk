# Reads a source file of wrappers and then `readelf --dyn-syms -W` of the C library. For each function that the file
# wraps, it writes the assembler lines that export the wrapper under all of the library's versions of that name.
# With -v map=1 it writes the version script for those instead.
FNR == NR {
    if (match($0, /^INTERPOSE[A-Z_]*\([A-Za-z0-9_]+/))
        wrapped[substr($0, index($0, "(") + 1, RLENGTH - index($0, "("))] = 1
    next
}
$4 == "FUNC" && $7 != "UND" && split($8, part, /@+/) == 2 && !seen[part[1], part[2]]++ {
    if (map && !versions[part[2]]++)
        nodes = nodes part[2] " {};\n"
    if (!map && part[1] in wrapped) {
        alias = "own_" part[1] "_" FNR
        printf "__asm__(\".globl %s; .set %s, own_%s; .symver %s, %s@%s\");\n", alias, alias, part[1], alias, part[1], part[2]
    }
}
END {
    # The loader gives a library's first version even to a program that asks for none.
    if (map)
        printf "EPK_BASE { local: own_*; };\n%s", nodes
}
