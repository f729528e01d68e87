/* Payloads that can be checked in full, in each kind of datatype, and the sizes worth checking. */
#ifndef TEST_API_DATA_H
#define TEST_API_DATA_H

#include "fixture.h"

/* A pattern is an endless run of bytes, named by a number. Any part of it can be made or checked.
 */
void fill_pattern(void *buffer, size_t length, uint64_t pattern, uint64_t offset = 0);
bool is_pattern(const void *buffer, size_t length, uint64_t pattern, uint64_t offset = 0);

enum class Layout {
    contig,
    iov,    /* Uneven pieces, some of them empty, with gaps between them. */
    generic /* Packs whole elements only, so it often returns less than it was asked for. */
};
constexpr Layout layouts[] = {Layout::contig, Layout::iov, Layout::generic};

/* A buffer to send from or receive into, with guard bytes around it. */
class Data
{
  public:
    static constexpr size_t element = 7;

    /* Blank, for receiving. */
    explicit Data(size_t length, Layout layout = Layout::contig);
    Data(size_t length, uint64_t pattern, Layout layout = Layout::contig);
    Data(const Data &) = delete;
    Data &operator=(const Data &) = delete;
    ~Data();

    /* The arguments of a UCP call. */
    void *buffer() const;
    size_t count() const;
    ucp_datatype_t datatype() const;
    ucp_request_param_t typed(ucp_request_param_t param) const;

    void fill(uint64_t pattern, uint64_t offset = 0);
    /* The first `count` bytes are the pattern's, and nothing else was written. */
    testing::AssertionResult holds(size_t count, uint64_t pattern, uint64_t offset = 0) const;
    /* Nothing was written outside the buffer. */
    bool guards_intact() const;
    /* Expects that of a finished receive, and that it reported the length. */
    void expect(const Op &receive, size_t count, uint64_t pattern, Where where = {}) const;

    const size_t length;
    const Layout layout;
    /* What was asked of a generic datatype. */
    unsigned starts = 0;
    unsigned finishes = 0;
    bool split_element = false;
    bool split_number = false; /* Of 16 bytes. */
    ucs_status_t unpack_status = UCS_OK;

  private:
    static ucp_datatype_t generic_type();

    char *storage;
    std::vector<ucp_dt_iov_t> pieces;
};

/* A row of a protocol table that ucp_ep_print_info printed. */
struct ProtocolRow {
    uint64_t first;
    uint64_t last;
    std::string protocol;
};
/* The rows under the first heading that has `title` in it. */
std::vector<ProtocolRow> protocol_table(ucp_ep_h ep, const std::string &title);

/* Every printed protocol boundary and every power of two up to `limit`, and one byte either side.
 */
std::vector<uint64_t> boundary_sizes(Side &s, size_t limit);
/* One size for each protocol, whatever the thresholds are. The last is the largest. */
std::vector<size_t> sample_sizes();
/* A size that no transport holds in its buffers, nor sends eagerly by default. */
size_t large_size();
/* Calls run() with the default protocols, and then with each one forced. */
void run_each_protocol(const Options &options, const Body &first, const Body &second);

#endif
