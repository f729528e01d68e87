# Reads a list of words, and then `readelf --debug-dump=info`. Prints a line for each constant and
# type that is among the words, and for each of Weft's types that those lead to.

function is_ours(entry) {
    return tolower(name[entry]) ~ /^uc[st]_/
}

# The fields of a struct, the parameters of a function or the bounds of an array.
function parts(entry,    i, part, text) {
    for (i = 1; i <= children[entry]; i++) {
        part = child[entry, i]
        if (tag[part] == "member")
            text = text " " name[part] " at" layout[part] " " spell(type[part]) ";"
        else if (tag[part] == "formal_parameter")
            text = text " " spell(type[part]) ","
        else if (tag[part] != "enumerator")
            text = text " " tag[part] layout[part]
    }
    return text
}

function define(entry,    text) {
    text = layout[entry] " {" parts(entry) " }"
    return tag[entry] ~ /^(struct|union|enumeration)/ ? text : text " " spell(type[entry])
}

# How a type is referred to. The system's are known by name alone, since they vary between hosts.
function spell(entry,    text) {
    if (entry == "")
        return "void"
    if (tag[entry] ~ /^(const|volatile|restrict)$/)
        return spell(type[entry])
    if (name[entry] == "")
        return tag[entry] define(entry)
    if (is_ours(entry) && !seen[entry]++) {
        text = define(entry)
        print tag[entry] " " name[entry] ":" text
    }
    return name[entry]
}

NR == FNR {
    words[$1]
    next
}
/^ <[0-9]+><[0-9a-f]+>: .*DW_TAG_/ {
    split($1, head, /[<>]+/)
    depth = head[2]
    entry = open[depth] = "<0x" head[3] ">"
    tag[entry] = substr($NF, 9, length($NF) - 9)
    sub(/(ure)?_type$/, "", tag[entry])
    child[open[depth - 1], ++children[open[depth - 1]]] = entry
}
$2 ~ /^DW_AT_name/ {
    name[entry] = $0
    sub(/.*: /, "", name[entry])
}
$2 ~ /^DW_AT_type/ { type[entry] = $NF }
$2 ~ /^DW_AT_(byte_size|bit_size|data_|const_value|upper_bound|alignment)/ {
    layout[entry] = layout[entry] " " $NF
}

END {
    for (entry in tag) {
        if (!(name[entry] in words) || !is_ours(entry))
            continue
        if (tag[entry] == "enumerator")
            print "constant " name[entry] ":" layout[entry]
        else if (tag[entry] ~ /^(typedef|struct|union|enumeration)$/)
            spell(entry)
    }
}
