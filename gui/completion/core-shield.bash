# shellcheck shell=bash

_core_shield() {
    local choices=""
    case $3 in
    --page) choices="overview core interruptions intruders workloads lab doctor hypervisor" ;;
    --theme) choices="light dark system" ;;
    --workload) choices=$(cd /proc && echo [0-9]*) ;;
    --cpus | --duration) ;;
    *)
        if [[ $2 == -* ]]; then
            choices="--cpus --workload --page --theme --screenshot --duration --help --version"
        else
            compopt -o default
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$2")
}

complete -F _core_shield core-shield
