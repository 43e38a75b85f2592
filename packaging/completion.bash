# shellcheck shell=bash
# Completion for strata. It asks the command itself, so it knows every command, option, preset and key.
_strata() {
    local strata=$1 current=$2 previous=$3 words
    if ((COMP_CWORD == 1)); then
        words=$("$strata" --help | awk '/^  [a-z]/ { print $1 }')
    elif [[ $previous == -c ]]; then
        words=$("$strata" config --list | awk '{ print $1 }')
    elif [[ $previous == -s || $previous == --vary ]]; then
        words=$("$strata" config | awk '/^\[/ { section = substr($1, 2, length($1) - 2) }
            section && $2 == "=" && $1 !~ /^[#;]/ { print section "." $1 "=" }')
        compopt -o nospace 2>/dev/null
    elif [[ $current == -* ]]; then
        words=$("$strata" "${COMP_WORDS[1]}" --usage 2>/dev/null | grep -o -- '--[a-z][a-z0-9-]*')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _strata strata
