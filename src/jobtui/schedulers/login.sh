# shellcheck shell=sh
# An SSH command gets no login shell, and many sites set up their tools and modules only there.

# login_environment [cached]: sh text that gives a shell what a login would. What may be cached leaves secrets out.
login_environment() (
  # shellcheck disable=SC2016
  export jobtui_kind="${1:-}" jobtui_dump='
    printf "\n%s\n" jobtui-environment
    shopt -s nocasematch
    for name in $(compgen -e); do
      case $name in _ | PWD | OLDPWD | SHLVL | SHELLOPTS | BASHOPTS | jobtui_* | SSH_* | *[!a-z0-9_]*) continue ;; esac
      case $jobtui_kind:$name in
        cached:*TOKEN* | cached:*SECRET* | cached:*PASS* | cached:*KEY* | cached:*CRED* | cached:*AUTH*) continue ;;
        cached:*JWT* | cached:*WEBHOOK* | cached:KRB5* | cached:XDG_* | cached:DBUS_* | cached:DISPLAY) continue ;;
        cached:*) case ${!name} in *://*) continue ;; esac ;;
      esac
      quote="'"'"'"
      printf "export %s=$quote%s$quote\n" "$name" "${!name//$quote/$quote\\$quote$quote}"
    done
    [ -n "$jobtui_kind" ] || { umask -p; export -pf; }'
  # shellcheck disable=SC2016
  ask='exec bash -c '\''eval "$jobtui_dump"'\'
  case ${SHELL:=/bin/sh} in
    *csh) echo "$ask" | "$SHELL" -l ;; # it takes no command beside -l
    *) "$SHELL" -l -c "$ask" </dev/null ;;
  esac 2>/dev/null | sed '1,/^jobtui-environment$/d'
)

# For queries. A login shell is started only when the login files have changed, or half a day has passed.
use_login_environment() {
  cache=$HOME/.local/state/jobtui/login/$(uname -n)
  if [ -f "$cache" ] && [ -z "$(find -H "$cache" /etc/profile /etc/profile.d "$HOME"/.*profile "$HOME"/.*login "$HOME"/.*shrc \
    -newer "$cache" -print -o -path "$cache" -mmin +720 -print 2>/dev/null)" ]; then
    # shellcheck disable=SC1090
    . "$cache"
    return
  fi
  settings=$(login_environment cached)
  eval "$settings"
  (umask 077 && mkdir -p "${cache%/*}" && printf '%s\n' "$settings" >"$cache.$$" && mv "$cache.$$" "$cache" ||
    rm -f "$cache.$$") 2>/dev/null
}

# as_logged_in SCRIPT: for submitting. It runs in bash, which alone passes functions such as `module` on to a job.
as_logged_in() {
  command -v bash >/dev/null || { sh -c "$1"; return; }
  # shellcheck disable=SC2016
  { login_environment; printf '%s\n' 'exec </dev/null' "$1"; } | bash -c 'eval "$(cat)"'
}
