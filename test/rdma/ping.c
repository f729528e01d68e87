/* Sends a small and a large message each way, and prints the transport that carried them. */
#include "pair.h"

int main(void)
{
    ucp_transport_entry_t entry;
    ucp_ep_attr_t attr = {
        .field_mask = UCP_EP_ATTR_FIELD_TRANSPORTS,
        .transports = {.entries = &entry, .num_entries = 1, .entry_size = sizeof(entry)}};

    open_pair();
    for (int round = 0; round < 4; round++) {
        send_burst(round % 2, round < 2 ? 8 : BYTES_MAX, 1);
        if (round == 1 && getenv("WEFT_TEST_SETTLE") != NULL) {
            settle();
        }
    }
    check(ucp_ep_query(eps[0], &attr) == UCS_OK, "query an endpoint");
    printf("%s/%s\n", entry.transport_name, entry.device_name);
    close_pair();
    return 0;
}
