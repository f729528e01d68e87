/*
 * Damages a packed key, mends its check, and unpacks what passes and reads both its ends. The input
 * is a length, and then pairs of an offset and a byte.
 */
#include "fuzz.h"

#include <ucp/rma/key.h>
#include <ucp/wireup/wireup.h>
#include <uct/shm/memory.h>

static ucp_worker_h workers[2];
static ucp_ep_h ep;
static uint8_t *original;
static size_t whole;

static void set_up(void)
{
    ucp_context_h context = open_context("sm", UCP_FEATURE_RMA);
    ucp_mem_map_params_t map = {.field_mask =
                                    UCP_MEM_MAP_PARAM_FIELD_LENGTH | UCP_MEM_MAP_PARAM_FIELD_FLAGS,
                                .length = 5000,
                                .flags = UCP_MEM_MAP_ALLOCATE};
    ucp_mem_h memh;

    workers[0] = open_worker(context);
    workers[1] = open_worker(context);
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                              .address = workers[1]->wireup->address};
    require(ucp_ep_create(workers[0], &params, &ep) == UCS_OK &&
            ucp_mem_map(context, &map, &memh) == UCS_OK &&
            ucp_rkey_pack(context, memh, (void **)&original, &whole) == UCS_OK);
}

static ucs_status_t read_byte(ucp_rkey_h rkey, uint64_t address)
{
    static const ucp_request_param_t param;
    char byte;

    void *request = ucp_get_nbx(ep, &byte, 1, address, rkey, &param);
    if (!UCS_PTR_IS_PTR(request)) {
        return UCS_PTR_STATUS(request);
    }
    ucs_status_t status;
    while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS) {
        ucp_worker_progress(workers[0]);
        ucp_worker_progress(workers[1]);
    }
    ucp_request_free(request);
    return status;
}

/* Only a key that still has just the one entry, naming this process's channel, is unpacked. */
static bool stays_at_home(const uint8_t *key, size_t length)
{
    size_t entry = sizeof(ucp_key_header_t);
    size_t key_start = entry + sizeof(ucp_key_entry_t), skipped = UCT_SHM_KEY_DOMAIN_SHIFT / 8;
    size_t domain = key_start + skipped;

    return length == whole && memcmp(key + entry, original + entry, sizeof(ucp_key_entry_t)) == 0 &&
           memcmp(key + domain, original + domain, sizeof(uint64_t) - skipped) == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (ep == NULL) {
        set_up();
    }

    input_t input = {data, size};
    uint16_t length = (whole + take_number(&input, 1)) % (2 * whole);
    uint8_t *key = calloc(1, length + !length);
    memcpy(key, original, length < whole ? length : whole);
    bool intact = length == whole && input.left == 0;
    if (length >= sizeof(ucp_key_header_t)) {
        ucp_key_header_t *header = (ucp_key_header_t *)key;
        header->words = length / UCP_KEY_WORD;
        header->not_words = UINT8_MAX - header->words;
        while (input.left != 0) {
            size_t offset = take_number(&input, 1) % length;
            key[offset] = take_number(&input, 1);
        }
        header->check = ucp_rkey_check(key, length);
    }

    ucp_rkey_h rkey;
    bool read = false;
    if (ucp_rkey_problem(key, length) == NULL && stays_at_home(key, length) &&
        ucp_ep_rkey_unpack(ep, key, &rkey) == UCS_OK) {
        read = read_byte(rkey, rkey->range.address) == UCS_OK;
        read &= read_byte(rkey, rkey->range.address + rkey->range.length - 1) == UCS_OK;
        require(read_byte(rkey, rkey->range.address + rkey->range.length) != UCS_OK);
        ucp_rkey_destroy(rkey);
    }
    require(read || !intact);
    free(key);
    return 0;
}
