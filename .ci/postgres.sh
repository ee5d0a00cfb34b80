# A temporary PostgreSQL server on a free loopback port, with a password that lasts for one run.

postgres_directory=
postgres_connection=

# The server does not run as root.
run_postgres_tool() {
    local program
    program=$(printf '%s\n' /usr/lib/postgresql/*/bin/"$1" | sort -V | tail -1)
    shift
    if ((EUID)); then "$program" "$@"; else (cd / && runuser -u postgres -- "$program" "$@"); fi
}

start_postgres() {
    local port password
    port=$(find_free_port)
    password=$(generate_password)
    postgres_directory=$(mktemp -d -p /tmp)
    echo "$password" >"$postgres_directory/password"
    ((EUID)) || chown -R postgres "$postgres_directory"
    run_postgres_tool initdb -D "$postgres_directory/data" -U tester -A scram-sha-256 \
        --pwfile "$postgres_directory/password" -E UTF8 --locale C.UTF-8 --no-sync >/dev/null
    run_postgres_tool pg_ctl start -s -w -D "$postgres_directory/data" -l "$postgres_directory/log" \
        -o "-h 127.0.0.1 -p $port -k $postgres_directory -F"
    postgres_connection="host=127.0.0.1 port=$port user=tester password=$password dbname=postgres"
}

stop_postgres() {
    [[ -n $postgres_directory ]] || return 0
    run_postgres_tool pg_ctl stop -s -m fast -D "$postgres_directory/data" || true
    rm -rf "$postgres_directory"
}
