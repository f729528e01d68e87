# Reads `readelf --debug-dump=info` of an object that includes the public headers, and prints a
# line for every constant's value, every type's size and every field's offset.

function resolve(entry) {
    do entry = type[entry]
    while (tag[entry] ~ /^(typedef|const_type|volatile_type)$/)
    return entry
}

function is_record(entry) {
    return tag[entry] ~ /^(structure|union)_type$/
}

function print_fields(path, record, base,    i, member, inner) {
    for (i = 1; i <= children[record]; i++) {
        member = child[record, i]
        if (tag[member] != "member")
            continue
        inner = name[member] == "" ? path : path "." name[member]
        if (name[member] != "")
            print "offset of " inner " is " base + offset[member]
        if (is_record(resolve(member)) && name[resolve(member)] == "")
            print_fields(inner, resolve(member), base + offset[member])
    }
}

/^ <[0-9]+><[0-9a-f]+>: .*DW_TAG_/ {
    split($1, head, /[<>]+/)
    depth = head[2]
    entry = open[depth] = "<0x" head[3] ">"
    tag[entry] = substr($NF, 9, length($NF) - 9)
    child[open[depth - 1], ++children[open[depth - 1]]] = entry
}
$2 ~ /^DW_AT_name/ { name[entry] = $NF }
$2 ~ /^DW_AT_type/ { type[entry] = $NF }
$2 ~ /^DW_AT_byte_size/ { size[entry] = $NF }
$2 ~ /^DW_AT_const_value/ { value[entry] = $NF }
$2 ~ /^DW_AT_data_member_location/ { offset[entry] = $NF }

END {
    for (entry in tag) {
        if (tag[entry] == "enumerator" &&
            name[entry] ~ /^(UC[PT]_|UCS_(OK|INPROGRESS|ERR_|THREAD_MODE_|MEMORY_TYPE_))/)
            print "value of " name[entry] " is " value[entry]
        if (tag[entry] != "typedef" || name[entry] !~ /^uc[pt]_/)
            continue
        if (size[resolve(entry)] != "")
            print "size of " name[entry] " is " size[resolve(entry)]
        if (is_record(resolve(entry)))
            print_fields(name[entry], resolve(entry), 0)
    }
}
