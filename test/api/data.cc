/* Patterns, the buffers that carry them, and the sizes at which protocols change. */
#include "data.h"

#include <algorithm>
#include <cinttypes>
#include <sstream>

namespace
{

/* A prime, so that a piece that lands a whole number of fragments off does not match. */
constexpr size_t period = 262139;
constexpr size_t guard = 13;
constexpr char blank = '\x5a';

/* Patterns are windows on this table, which keeps an unoptimised build at the speed of memcpy. */
const char *table()
{
    static const std::vector<uint64_t> words = [] {
        std::vector<uint64_t> made(period / 8 + 1);
        Random random = {0};
        for (uint64_t &word : made) {
            word = random.next();
        }
        return made;
    }();
    return reinterpret_cast<const char *>(words.data());
}

size_t position(uint64_t pattern, uint64_t offset)
{
    return (Random{pattern}.below(period) + offset) % period;
}

bool is_blank(const char *bytes, size_t length)
{
    return length == 0 || (*bytes == blank && memcmp(bytes, bytes + 1, length - 1) == 0);
}

} // namespace

void fill_pattern(void *buffer, size_t length, uint64_t pattern, uint64_t offset)
{
    for (size_t done = 0, from = position(pattern, offset); done < length; from = 0) {
        size_t count = std::min(length - done, period - from);
        memcpy(static_cast<char *>(buffer) + done, table() + from, count);
        done += count;
    }
}

bool is_pattern(const void *buffer, size_t length, uint64_t pattern, uint64_t offset)
{
    for (size_t done = 0, from = position(pattern, offset); done < length; from = 0) {
        size_t count = std::min(length - done, period - from);
        if (memcmp(static_cast<const char *>(buffer) + done, table() + from, count) != 0) {
            return false;
        }
        done += count;
    }
    return true;
}

Data::Data(size_t length, Layout layout) : length(length), layout(layout)
{
    Random random = {length};
    size_t count = layout == Layout::iov ? 1 + random.size(40) : 1;
    size_t total = length + (count + 1) * guard;
    storage = new char[total];
    memset(storage, blank, total);

    /* The two ends of a transfer cut it differently, since their addresses differ. */
    random.state ^= reinterpret_cast<uintptr_t>(storage);
    char *next = storage + guard;
    for (size_t left = length; count > 0; --count) {
        size_t piece = count == 1 ? left : random.size(left);
        pieces.push_back({next, piece});
        next += piece + guard;
        left -= piece;
    }
}

Data::Data(size_t length, uint64_t pattern, Layout layout) : Data(length, layout)
{
    fill(pattern);
}

Data::~Data()
{
    if (std::uncaught_exceptions() == 0) {
        EXPECT_EQ(starts, finishes) << "in a generic datatype of " << length << " bytes";
    }
    delete[] storage;
}

void *Data::buffer() const
{
    const void *address = layout == Layout::contig ? pieces[0].buffer
                          : layout == Layout::iov  ? static_cast<const void *>(pieces.data())
                                                   : this;
    return const_cast<void *>(address);
}

size_t Data::count() const
{
    return layout == Layout::iov ? pieces.size() : length;
}

ucp_datatype_t Data::generic_type()
{
    static const ucp_generic_dt_ops_t ops = {
        [](void *, const void *buffer, size_t) -> void * {
            Data *data = static_cast<Data *>(const_cast<void *>(buffer));
            ++data->starts;
            return data;
        },
        [](void *, void *buffer, size_t) -> void * {
            ++static_cast<Data *>(buffer)->starts;
            return buffer;
        },
        [](void *state) { return static_cast<Data *>(state)->length; },
        [](void *state, size_t offset, void *to, size_t room) {
            Data &data = *static_cast<Data *>(state);
            EXPECT_GT(data.starts, data.finishes);
            size_t left = data.length - std::min(offset, data.length);
            size_t count = left <= room ? left : room - room % element;
            std::copy_n(data.storage + guard + offset, count, static_cast<char *>(to));
            return count;
        },
        [](void *state, size_t offset, const void *from, size_t count) {
            Data &data = *static_cast<Data *>(state);
            EXPECT_GT(data.starts, data.finishes);
            if (offset + count > data.length) {
                ADD_FAILURE() << "unpacking up to " << offset + count << " of " << data.length;
                return UCS_ERR_OUT_OF_RANGE;
            }
            data.split_element |= offset % element != 0;
            data.split_number |= offset % 16 != 0;
            std::copy_n(static_cast<const char *>(from), count, data.storage + guard + offset);
            return data.unpack_status;
        },
        [](void *state) { ++static_cast<Data *>(state)->finishes; }};

    static const struct Holder {
        ucp_datatype_t type = 0;
        Holder()
        {
            EXPECT_EQ(UCS_OK, ucp_dt_create_generic(&ops, nullptr, &type));
        }
        ~Holder()
        {
            ucp_dt_destroy(type);
        }
    } holder;
    return holder.type;
}

ucp_datatype_t Data::datatype() const
{
    return layout == Layout::contig ? ucp_dt_make_contig(1)
           : layout == Layout::iov  ? ucp_dt_make_iov()
                                    : generic_type();
}

ucp_request_param_t Data::typed(ucp_request_param_t param) const
{
    if (layout != Layout::contig) {
        param.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
        param.datatype = datatype();
    }
    return param;
}

void Data::fill(uint64_t pattern, uint64_t offset)
{
    for (const ucp_dt_iov_t &piece : pieces) {
        fill_pattern(piece.buffer, piece.length, pattern, offset);
        offset += piece.length;
    }
}

bool Data::guards_intact() const
{
    return is_blank(storage, guard) &&
           std::all_of(pieces.begin(), pieces.end(), [](const ucp_dt_iov_t &piece) {
               return is_blank(static_cast<char *>(piece.buffer) + piece.length, guard);
           });
}

testing::AssertionResult Data::holds(size_t count, uint64_t pattern, uint64_t offset) const
{
    size_t done = 0;
    for (const ucp_dt_iov_t &piece : pieces) {
        const char *bytes = static_cast<char *>(piece.buffer);
        size_t part = std::min(piece.length, count - done);
        if (!is_pattern(bytes, part, pattern, offset + done)) {
            size_t good = 0;
            while (good < part && is_pattern(bytes + good, 1, pattern, offset + done + good)) {
                ++good;
            }
            return testing::AssertionFailure()
                   << "byte " << done + good << " of " << count << " is wrong";
        }
        if (!is_blank(bytes + part, piece.length - part)) {
            return testing::AssertionFailure() << "more than " << count << " bytes were written";
        }
        done += part;
    }
    if (done != count || !guards_intact()) {
        return testing::AssertionFailure() << "a buffer of " << length << " bytes was overrun";
    }
    return testing::AssertionSuccess();
}

void Data::expect(const Op &receive, size_t count, uint64_t pattern, Where where) const
{
    require_ok(receive.status, where);
    if (receive.info.length != count) {
        fail("received " + std::to_string(receive.info.length) + " bytes instead of " +
                 std::to_string(count),
             where);
    }
    require(holds(count, pattern), where);
}

namespace
{

/* Reads "# | 0..1016 | eager short | ...". The range may be one size, or end in "inf". */
bool parse_row(const std::string &line, ProtocolRow &row)
{
    char range[64];
    char protocol[128];
    if (sscanf(line.c_str(), "# | %63[0-9.inf] | %127[^|]", range, protocol) != 2) {
        return false;
    }
    char *rest = nullptr;
    row.first = strtoull(range, &rest, 10);
    row.last = *rest == '\0'                    ? row.first
               : strstr(rest, "inf") != nullptr ? UINT64_MAX
                                                : strtoull(rest + 2, nullptr, 10);
    row.protocol = protocol;
    return true;
}

} // namespace

std::vector<ProtocolRow> protocol_table(ucp_ep_h ep, const std::string &title)
{
    std::string text = printed([&](FILE *file) { ucp_ep_print_info(ep, file); });
    std::istringstream lines(text.substr(std::min(text.find(title), text.size())));
    std::vector<ProtocolRow> rows;
    ProtocolRow row = {};
    for (std::string line; std::getline(lines, line);) {
        if (parse_row(line, row)) {
            rows.push_back(row);
        } else if (!rows.empty() && !title.empty()) {
            break;
        }
    }
    return rows;
}

std::vector<uint64_t> boundary_sizes(Side &s, size_t limit)
{
    /* The table is final only once the endpoint is connected. */
    require_ok(s.flush(s.ep()));
    std::vector<uint64_t> sizes = {0};
    for (uint64_t size = 2; size <= 64 * KiB + scaled(limit); size *= 2) {
        sizes.insert(sizes.end(), {size - 1, size, size + 1});
    }
    for (const ProtocolRow &row : protocol_table(s.ep(), "")) {
        if (row.last > 0 && row.last <= 16 * MiB) {
            sizes.insert(sizes.end(), {row.last - 1, row.last, row.last + 1, row.last + 2});
        }
    }
    std::sort(sizes.begin(), sizes.end());
    sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
    return sizes;
}

std::vector<size_t> sample_sizes()
{
    return {0, 8, 300, 3001, 20011, 100003, 300007 + scaled(1300000)};
}

size_t large_size()
{
    return 2 * MiB + scaled(14 * MiB) + 5;
}

void run_each_protocol(const Options &options, const Body &first, const Body &second)
{
    const std::vector<std::string> choices[] = {{},
                                                {"RNDV_THRESH=inf", "ZCOPY_THRESH=inf"},
                                                {"RNDV_THRESH=inf", "ZCOPY_THRESH=1"},
                                                {"RNDV_THRESH=1", "RNDV_SCHEME=get_zcopy"},
                                                {"RNDV_THRESH=1", "RNDV_SCHEME=put_zcopy"},
                                                {"RNDV_THRESH=1", "RNDV_SCHEME=am"}};
    for (const std::vector<std::string> &settings : choices) {
        SCOPED_TRACE(testing::PrintToString(settings));
        Options forced = options;
        forced.settings.insert(forced.settings.end(), settings.begin(), settings.end());
        run(forced, first, second);
    }
}
