# Judges the middle one of each row's sorted rounds: "ROUTE CASE BYTES LEAD WEFT-NS UCX-NS".
(NR - 1) % rounds == int((rounds - 1) / 2) {
    goal = $1 != "tcp" ? 1 : $2 ~ /stream/ && $3 >= 262144 ? 1.5 : 0
    rows += goal != 0
    short += $4 < goal
    printf "%-5s %-3s %-10s %9d  lead %6.2fx  Weft %10.1f us %7.2f GB/s  UCX %10.1f us %7.2f GB/s\n",
        !goal ? "" : $4 < goal ? "SHORT" : "ok", $1, $2, $3, $4, $5 / 1000, $3 / $5, $6 / 1000, $3 / $6
}
END {
    print rows - short " of " rows + 0 " rows reach their goal"
    exit short || !rows
}
