# Ends the processes of Mermaid's commands when its input closes. $1 is the start of their mark.
# Each line of input replaces the one before: running shells, a colon, and sessions that linger.
mark=$1
trap '' HUP INT TERM
while IFS=: read -r shells others; do
    sessions=$shells lingering=$others
done
for id in $lingering; do
    # A living process with a dead shell's id means that the id has been given out again.
    kill -s 0 "$id" || sessions="$sessions $id"
done
for id in $sessions; do
    groups="$groups -$id"
done

any_of() (
    IFS='|'
    echo "(none|${*:-none})"
)

# Those with the mark, those found so far, their children, and those in the sessions.
list() {
    known=$(any_of $found)
    grep -lF "$mark" /proc/[0-9]*/environ
    grep -lE "^$known .*\) [^Z] [^)]*\$|\) [^Z] ($known|[0-9]+ [0-9]+ $(any_of $sessions)) [^)]*\$" /proc/[0-9]*/stat
}

# They are stopped as they are found, so that none starts another meanwhile.
send() {
    for _ in 1 2 3 4 5 6 7 8; do
        before=$found
        found=$(list | cut -d/ -f3 | sort -u)
        kill -s STOP -- $found $groups
        [ "$found" = "$before" ] && break
    done
    kill -s "$1" -- $found $groups
    kill -s CONT -- $found $groups
}

any_left() {
    for id in $found $groups; do
        kill -s 0 -- "$id" && return
    done
    false
}

send TERM
for pause in 0.02 0.08 0.3 0.6; do
    any_left && sleep $pause
done
send KILL
