# Temporary MySQL and MariaDB servers on free loopback ports, with passwords that last for one run.

mysql_directories=()
mysql_servers=()
mysql_clients=

# start_mysql_server SERVER CLIENT [OPTION ...], once $directory/data has been made.
start_mysql_server() {
    local server=$1 client=$2 port password
    shift 2
    port=$(find_free_port)
    password=$(generate_password)
    printf '%s\n' "ALTER USER root@localhost IDENTIFIED BY '$password';" \
        'CREATE DATABASE scratch CHARACTER SET utf8mb4;' >"$directory/start.sql"
    printf '%s\n' '[client]' host=127.0.0.1 "port=$port" user=root "password=$password" \
        >"$directory/client.cnf"
    "$server" --no-defaults --user="$(id -un)" --datadir="$directory/data" --socket="$directory/socket" \
        --pid-file="$directory/pid" --bind-address=127.0.0.1 --port="$port" \
        --init-file="$directory/start.sql" --skip-log-bin "$@" &>"$directory/log" &
    mysql_servers+=($!)
    for _ in {1..120}; do
        if "$client" --defaults-file="$directory/client.cnf" scratch -e 'SELECT 1' &>/dev/null; then
            mysql_clients+="${mysql_clients:+;}$client --defaults-file=$directory/client.cnf scratch"
            return
        fi
        sleep 0.5
    done
    cat "$directory/log"
    return 1
}

start_mysql() {
    local directory bin=$tools/mysql/bin
    directory=$(mktemp -d -p /tmp)
    mysql_directories+=("$directory")
    "$bin/mysqld" --no-defaults --initialize-insecure --user="$(id -un)" --datadir="$directory/data" \
        &>"$directory/log"
    start_mysql_server "$bin/mysqld" "$bin/mysql" --mysqlx=OFF

    directory=$(mktemp -d -p /tmp)
    mysql_directories+=("$directory")
    mariadb-install-db --no-defaults --user="$(id -un)" --datadir="$directory/data" --skip-test-db \
        &>"$directory/log"
    start_mysql_server /usr/sbin/mariadbd mariadb
}

stop_mysql() {
    if ((${#mysql_servers[@]})); then
        kill "${mysql_servers[@]}" || true
        wait "${mysql_servers[@]}" || true
    fi
    rm -rf "${mysql_directories[@]}"
}
