# Bash completion for `git ralph` and `git-ralph`. The candidates come from the program itself.

# Fill COMPREPLY from the output of a command: a candidate a line, then a tab and its description.
__git_ralph_reply() {
    local value about values=() described=()
    # Bash replaces only what follows the last word break, as in `--feature=NAME`.
    local kept=${cur%"${cur##*[=:]}"}
    while IFS=$'\t' read -r value about; do
        printf -v value %q "${value#"$kept"}"
        values+=("${value/#\\\~/\~}")
        described+=("${value/#\\\~/\~}${about:+  ($about)}")
    done < <("$@" 2>/dev/null)

    if [[ ${#values[@]} == 1 && ${values[0]} != *[/=] ]]; then
        COMPREPLY=("${values[0]} ")
    elif [[ ${#values[@]} -gt 1 && ${COMP_TYPE-} != 37 && ${COMP_TYPE-} != 42 ]]; then
        # Only their common start is inserted, except by menu-complete and insert-completions.
        COMPREPLY=("${described[@]}")
    else
        COMPREPLY=(${values[@]+"${values[@]}"})
    fi
}

# Git's completion calls this, with `words`, `cword` and `cur` set.
_git_ralph() {
    local first=$((${__git_cmd_idx:-1} + 1))
    __git_ralph_reply git ${__git_C_args[@]+"${__git_C_args[@]}"} ralph complete -- \
        "${words[@]:first:cword-first}" "${cur//\\/}"
}

__git_ralph_direct() {
    local cur=$2 words=("${COMP_WORDS[@]}") cword=$COMP_CWORD
    if declare -F _get_comp_words_by_ref >/dev/null; then
        _get_comp_words_by_ref -n =: cur words cword
    fi
    __git_ralph_reply git-ralph complete -- "${words[@]:1:cword-1}" "${cur//\\/}"
}

complete -o nospace -F __git_ralph_direct git-ralph
