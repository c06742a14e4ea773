# Completes the options of Tarry's commands, and the changes of --what-if, from their own help; the shell does the rest.

_tarry() {
    local word=${COMP_WORDS[COMP_CWORD]} options
    COMPREPLY=()
    if [[ $word == -* ]]; then
        options=$("$1" --help 2>/dev/null | sed -nE 's/^ +(-.*)/\1/p' | sed -E 's/  .*//; s/\[no-\]//' |
            grep -oE -- '(^| |\[)--?[A-Za-z][A-Za-z-]*' | tr -d ' [')
        mapfile -t COMPREPLY < <(compgen -W "$options" -- "$word")
    elif [[ $3 == --what-if && ${1##*/} =~ ^(scout|square)$ ]]; then
        options=$("${1/%scout/square}" --help 2>/dev/null | grep -oE '[a-z_]+=' | sort -u)
        mapfile -t COMPREPLY < <(compgen -W "$options" -- "$word")
        compopt -o nospace +o default 2>/dev/null
    elif [[ $word != */* && ${1##*/} =~ ^(skin|scan)$ && $3 != -[efl] && $COMP_CWORD -le 2 ]]; then
        mapfile -t COMPREPLY < <(compgen -c -- "$word")
    fi
}

complete -o default -F _tarry skin scan scout square scalasca
