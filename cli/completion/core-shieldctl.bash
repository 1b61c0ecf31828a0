# shellcheck shell=bash
# The program itself says what may come next: see cli/self_description.h.

_core_shieldctl() {
    local current=${COMP_WORDS[COMP_CWORD]#=} answer
    mapfile -t answer < <("$1" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
    case ${answer[0]-} in
    words)
        answer=("${answer[@]:1}")
        mapfile -t COMPREPLY < <(compgen -W "${answer[*]%%:*}" -- "$current")
        ;;
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
    users) mapfile -t COMPREPLY < <(compgen -u -- "$current") ;;
    pids) mapfile -t COMPREPLY < <(cd /proc && compgen -G "${current:-[0-9]}*") ;;
    programs)
        compopt -o default
        mapfile -t COMPREPLY < <(compgen -c -- "$current")
        ;;
    command*) _command_offset "${answer[0]#* }" ;;
    esac
}

complete -F _core_shieldctl core-shieldctl
