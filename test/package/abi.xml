<abi-corpus version='2.1' architecture='elf-amd-x86_64'>
  <elf-variable-symbols>
    <elf-symbol name='abi_ucp_am_data_release' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_am_recv_data_nbx' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_am_send_nb' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_am_send_nbx' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_atomic_add32' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_atomic_add64' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_atomic_cswap32' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_atomic_cswap64' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_atomic_fadd32' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_atomic_fadd64' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_atomic_fetch_nb' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_atomic_op_nbx' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_atomic_post' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_atomic_swap32' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_atomic_swap64' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_cleanup' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_config_modify' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_config_print' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_config_read' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_config_release' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_conn_request_query' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_context_print_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_context_query' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_disconnect_nb' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_dt_create_generic' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_dt_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_dt_query' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_ep_close_nb' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_ep_close_nbx' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_ep_create' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_ep_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_ep_evaluate_perf' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_ep_flush' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_ep_flush_nb' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_ep_flush_nbx' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_ep_modify_nb' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_ep_print_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_ep_query' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_ep_rkey_unpack' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_get' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_get_nb' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_get_nbi' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_get_nbx' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_get_version' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_get_version_string' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_init_version' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_lib_query' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_listener_create' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_listener_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_listener_query' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_listener_reject' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_mem_advise' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_mem_map' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_mem_print_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_mem_query' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_mem_unmap' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_memh_buffer_release' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_memh_pack' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_put' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_put_nb' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_put_nbi' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_put_nbx' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_request_alloc' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_request_cancel' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_request_check_status' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_request_free' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_request_is_completed' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_request_query' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_request_release' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_request_test' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_rkey_buffer_release' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_rkey_compare' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_rkey_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_rkey_pack' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_rkey_ptr' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_stream_data_release' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_stream_recv_data_nb' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_stream_recv_nb' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_stream_recv_nbx' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_stream_recv_request_test' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_stream_send_nb' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_stream_send_nbx' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_stream_worker_poll' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_tag_msg_recv_nb' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_tag_msg_recv_nbx' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_tag_probe_nb' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_tag_recv_nb' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_tag_recv_nbr' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_tag_recv_nbx' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_tag_recv_request_test' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_tag_send_nb' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_tag_send_nbr' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_tag_send_nbx' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_tag_send_sync_nb' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_tag_send_sync_nbx' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_worker_address_query' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_worker_arm' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_worker_create' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_worker_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_worker_fence' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_worker_flush' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_worker_flush_nb' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_worker_flush_nbx' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_worker_get_address' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_worker_get_efd' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_worker_print_info' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_worker_progress' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_worker_query' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_worker_release_address' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_worker_set_am_handler' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_worker_set_am_recv_handler' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_worker_signal' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_worker_wait' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_ucp_worker_wait_mem' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_cm_client_ep_conn_notify' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_cm_close' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_cm_config_read' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_cm_open' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_cm_query' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_component_query' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_config_get' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_config_modify' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_config_release' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_ep_check' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_ep_connect' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_ep_connect_to_ep' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_ep_create' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_ep_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_ep_disconnect' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_ep_get_address' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_iface_accept' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_iface_close' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_iface_event_arm' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_iface_event_fd_get' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_iface_get_address' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_iface_get_device_address' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_iface_is_reachable' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_iface_mem_alloc' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_iface_mem_free' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_iface_open' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_iface_query' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_iface_reject' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_iface_set_am_handler' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_iface_set_am_tracer' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_listener_create' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_listener_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_listener_query' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_listener_reject' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_md_close' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_md_config_read' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_md_detect_memory_type' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_md_iface_config_read' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_md_is_sockaddr_accessible' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_md_mem_advise' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_md_mem_dereg' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_md_mem_query' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_md_mem_reg' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_md_mkey_pack' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_md_open' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_md_query' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_md_query_tl_resources' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_mem_alloc' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_mem_free' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_query_components' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_release_component_list' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_release_tl_resource_list' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_rkey_ptr' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_rkey_release' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_rkey_unpack' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_worker_create' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_worker_destroy' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_worker_progress_register_safe' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='abi_uct_worker_progress_unregister_safe' size='8' type='object-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-variable-symbols>
  <abi-instr address-size='64' path='probe.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='80' id='f0110942'>
      <subrange length='10' type-id='f0981eeb' id='487da03a'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='944' id='d8449f07'>
      <subrange length='118' type-id='f0981eeb' id='d3d55f9f'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='112' id='f01a039e'>
      <subrange length='14' type-id='f0981eeb' id='48882d96'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='128' id='ac1fa8c0'>
      <subrange length='16' type-id='f0981eeb' id='848d0938'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='8' id='89feb1ec'>
      <subrange length='1' type-id='f0981eeb' id='52f813b4'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='160' id='664ac0b7'>
      <subrange length='20' type-id='f0981eeb' id='fdca39cf'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='256' id='16dc656a'>
      <subrange length='32' type-id='f0981eeb' id='ae5bde82'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='320' id='36c46961'>
      <subrange length='40' type-id='f0981eeb' id='8f80b239'/>
    </array-type-def>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
    <enum-decl name='ucp_atomic_fetch_op_t' naming-typedef-id='96ba1398' id='57b78bfc'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='UCP_ATOMIC_FETCH_OP_FADD' value='0'/>
      <enumerator name='UCP_ATOMIC_FETCH_OP_SWAP' value='1'/>
      <enumerator name='UCP_ATOMIC_FETCH_OP_CSWAP' value='2'/>
      <enumerator name='UCP_ATOMIC_FETCH_OP_FAND' value='3'/>
      <enumerator name='UCP_ATOMIC_FETCH_OP_FOR' value='4'/>
      <enumerator name='UCP_ATOMIC_FETCH_OP_FXOR' value='5'/>
      <enumerator name='UCP_ATOMIC_FETCH_OP_LAST' value='6'/>
    </enum-decl>
    <enum-decl name='ucp_atomic_op_t' naming-typedef-id='2327fff9' id='1b0fb34d'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='UCP_ATOMIC_OP_ADD' value='0'/>
      <enumerator name='UCP_ATOMIC_OP_SWAP' value='1'/>
      <enumerator name='UCP_ATOMIC_OP_CSWAP' value='2'/>
      <enumerator name='UCP_ATOMIC_OP_AND' value='3'/>
      <enumerator name='UCP_ATOMIC_OP_OR' value='4'/>
      <enumerator name='UCP_ATOMIC_OP_XOR' value='5'/>
      <enumerator name='UCP_ATOMIC_OP_LAST' value='6'/>
    </enum-decl>
    <enum-decl name='ucp_atomic_post_op_t' naming-typedef-id='d922b374' id='4ac09c98'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='UCP_ATOMIC_POST_OP_ADD' value='0'/>
      <enumerator name='UCP_ATOMIC_POST_OP_AND' value='1'/>
      <enumerator name='UCP_ATOMIC_POST_OP_OR' value='2'/>
      <enumerator name='UCP_ATOMIC_POST_OP_XOR' value='3'/>
      <enumerator name='UCP_ATOMIC_POST_OP_LAST' value='4'/>
    </enum-decl>
    <enum-decl name='ucp_err_handling_mode_t' naming-typedef-id='641c5831' id='2f8c2b5d'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='UCP_ERR_HANDLING_MODE_NONE' value='0'/>
      <enumerator name='UCP_ERR_HANDLING_MODE_PEER' value='1'/>
      <enumerator name='UCP_ERR_HANDLING_MODE_FAILOVER' value='2'/>
    </enum-decl>
    <enum-decl name='ucp_mem_advice' id='d8c5ca73'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='UCP_MADV_NORMAL' value='0'/>
      <enumerator name='UCP_MADV_WILLNEED' value='1'/>
    </enum-decl>
    <enum-decl name='ucs_config_print_flags_t' naming-typedef-id='75b66e4b' id='f7cc4207'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='UCS_CONFIG_PRINT_CONFIG' value='1'/>
      <enumerator name='UCS_CONFIG_PRINT_HEADER' value='2'/>
      <enumerator name='UCS_CONFIG_PRINT_DOC' value='4'/>
      <enumerator name='UCS_CONFIG_PRINT_HIDDEN' value='8'/>
      <enumerator name='UCS_CONFIG_PRINT_COMMENT_DEFAULT' value='16'/>
    </enum-decl>
    <enum-decl name='ucs_memory_type' id='8478ae22'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='UCS_MEMORY_TYPE_HOST' value='0'/>
      <enumerator name='UCS_MEMORY_TYPE_CUDA' value='1'/>
      <enumerator name='UCS_MEMORY_TYPE_CUDA_MANAGED' value='2'/>
      <enumerator name='UCS_MEMORY_TYPE_ROCM' value='3'/>
      <enumerator name='UCS_MEMORY_TYPE_ROCM_MANAGED' value='4'/>
      <enumerator name='UCS_MEMORY_TYPE_RDMA' value='5'/>
      <enumerator name='UCS_MEMORY_TYPE_ZE_HOST' value='6'/>
      <enumerator name='UCS_MEMORY_TYPE_ZE_DEVICE' value='7'/>
      <enumerator name='UCS_MEMORY_TYPE_ZE_MANAGED' value='8'/>
      <enumerator name='UCS_MEMORY_TYPE_GAUDI' value='9'/>
      <enumerator name='UCS_MEMORY_TYPE_LAST' value='10'/>
      <enumerator name='UCS_MEMORY_TYPE_UNKNOWN' value='10'/>
    </enum-decl>
    <enum-decl name='ucs_status_t' naming-typedef-id='812996ef' id='83e5cf5b'>
      <underlying-type type-id='4aba8549'/>
      <enumerator name='UCS_OK' value='0'/>
      <enumerator name='UCS_INPROGRESS' value='1'/>
      <enumerator name='UCS_ERR_NO_MESSAGE' value='-1'/>
      <enumerator name='UCS_ERR_NO_RESOURCE' value='-2'/>
      <enumerator name='UCS_ERR_IO_ERROR' value='-3'/>
      <enumerator name='UCS_ERR_NO_MEMORY' value='-4'/>
      <enumerator name='UCS_ERR_INVALID_PARAM' value='-5'/>
      <enumerator name='UCS_ERR_UNREACHABLE' value='-6'/>
      <enumerator name='UCS_ERR_INVALID_ADDR' value='-7'/>
      <enumerator name='UCS_ERR_NOT_IMPLEMENTED' value='-8'/>
      <enumerator name='UCS_ERR_MESSAGE_TRUNCATED' value='-9'/>
      <enumerator name='UCS_ERR_NO_PROGRESS' value='-10'/>
      <enumerator name='UCS_ERR_BUFFER_TOO_SMALL' value='-11'/>
      <enumerator name='UCS_ERR_NO_ELEM' value='-12'/>
      <enumerator name='UCS_ERR_SOME_CONNECTS_FAILED' value='-13'/>
      <enumerator name='UCS_ERR_NO_DEVICE' value='-14'/>
      <enumerator name='UCS_ERR_BUSY' value='-15'/>
      <enumerator name='UCS_ERR_CANCELED' value='-16'/>
      <enumerator name='UCS_ERR_SHMEM_SEGMENT' value='-17'/>
      <enumerator name='UCS_ERR_ALREADY_EXISTS' value='-18'/>
      <enumerator name='UCS_ERR_OUT_OF_RANGE' value='-19'/>
      <enumerator name='UCS_ERR_TIMED_OUT' value='-20'/>
      <enumerator name='UCS_ERR_EXCEEDS_LIMIT' value='-21'/>
      <enumerator name='UCS_ERR_UNSUPPORTED' value='-22'/>
      <enumerator name='UCS_ERR_REJECTED' value='-23'/>
      <enumerator name='UCS_ERR_NOT_CONNECTED' value='-24'/>
      <enumerator name='UCS_ERR_CONNECTION_RESET' value='-25'/>
      <enumerator name='UCS_ERR_FIRST_LINK_FAILURE' value='-40'/>
      <enumerator name='UCS_ERR_LAST_LINK_FAILURE' value='-59'/>
      <enumerator name='UCS_ERR_FIRST_ENDPOINT_FAILURE' value='-60'/>
      <enumerator name='UCS_ERR_ENDPOINT_TIMEOUT' value='-80'/>
      <enumerator name='UCS_ERR_LAST_ENDPOINT_FAILURE' value='-89'/>
      <enumerator name='UCS_ERR_LAST' value='-100'/>
    </enum-decl>
    <enum-decl name='ucs_thread_mode_t' naming-typedef-id='c0247eb7' id='523d3b93'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='UCS_THREAD_MODE_SINGLE' value='0'/>
      <enumerator name='UCS_THREAD_MODE_SERIALIZED' value='1'/>
      <enumerator name='UCS_THREAD_MODE_MULTI' value='2'/>
      <enumerator name='UCS_THREAD_MODE_LAST' value='3'/>
    </enum-decl>
    <enum-decl name='uct_alloc_method_t' naming-typedef-id='1c3d34c5' id='c7323099'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='UCT_ALLOC_METHOD_THP' value='0'/>
      <enumerator name='UCT_ALLOC_METHOD_MD' value='1'/>
      <enumerator name='UCT_ALLOC_METHOD_HEAP' value='2'/>
      <enumerator name='UCT_ALLOC_METHOD_MMAP' value='3'/>
      <enumerator name='UCT_ALLOC_METHOD_HUGE' value='4'/>
      <enumerator name='UCT_ALLOC_METHOD_LAST' value='5'/>
      <enumerator name='UCT_ALLOC_METHOD_DEFAULT' value='5'/>
    </enum-decl>
    <enum-decl name='uct_am_trace_type' id='89b18586'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='UCT_AM_TRACE_TYPE_SEND' value='0'/>
      <enumerator name='UCT_AM_TRACE_TYPE_RECV' value='1'/>
      <enumerator name='UCT_AM_TRACE_TYPE_SEND_DROP' value='2'/>
      <enumerator name='UCT_AM_TRACE_TYPE_RECV_DROP' value='3'/>
      <enumerator name='UCT_AM_TRACE_TYPE_LAST' value='4'/>
    </enum-decl>
    <enum-decl name='uct_device_type_t' naming-typedef-id='8fc46833' id='5850bcaf'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='UCT_DEVICE_TYPE_NET' value='0'/>
      <enumerator name='UCT_DEVICE_TYPE_SHM' value='1'/>
      <enumerator name='UCT_DEVICE_TYPE_ACC' value='2'/>
      <enumerator name='UCT_DEVICE_TYPE_SELF' value='3'/>
      <enumerator name='UCT_DEVICE_TYPE_LAST' value='4'/>
    </enum-decl>
    <enum-decl name='uct_mem_advice_t' naming-typedef-id='bc23cdd8' id='7140663c'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='UCT_MADV_NORMAL' value='0'/>
      <enumerator name='UCT_MADV_WILLNEED' value='1'/>
    </enum-decl>
    <enum-decl name='uct_sockaddr_accessibility_t' naming-typedef-id='d5872066' id='239fe95a'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='UCT_SOCKADDR_ACC_LOCAL' value='0'/>
      <enumerator name='UCT_SOCKADDR_ACC_REMOTE' value='1'/>
    </enum-decl>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <type-decl name='signed char' size-in-bits='8' id='28577a57'/>
    <class-decl name='_IO_FILE' size-in-bits='1728' is-struct='yes' visibility='default' id='ec1ed955'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='_flags' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='_IO_read_ptr' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='_IO_read_end' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='_IO_read_base' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='_IO_write_base' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='_IO_write_ptr' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='_IO_write_end' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='_IO_buf_base' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='_IO_buf_end' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='_IO_save_base' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='_IO_backup_base' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='_IO_save_end' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='_markers' type-id='e4c6fa61' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='_chain' type-id='dca988a5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='_fileno' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='928'>
        <var-decl name='_flags2' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='_old_offset' type-id='79989e9c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='_cur_column' type-id='f0981eec' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1040'>
        <var-decl name='_vtable_offset' type-id='28577a57' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1048'>
        <var-decl name='_shortbuf' type-id='89feb1ec' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='_lock' type-id='cecf4ea7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='_offset' type-id='724e4de6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='_codecvt' type-id='570f8c59' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='_wide_data' type-id='c65a1f29' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='_freeres_list' type-id='dca988a5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1408'>
        <var-decl name='_freeres_buf' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='__pad5' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1536'>
        <var-decl name='_mode' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1568'>
        <var-decl name='_unused2' type-id='664ac0b7' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sockaddr' size-in-bits='128' is-struct='yes' visibility='default' id='5221b18a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='sa_family' type-id='376fda66' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='16'>
        <var-decl name='sa_data' type-id='f01a039e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sockaddr_storage' size-in-bits='1024' is-struct='yes' visibility='default' id='06b72fe4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='ss_family' type-id='376fda66' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='16'>
        <var-decl name='__ss_padding' type-id='d8449f07' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='__ss_align' type-id='f0981eeb' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_am_handler_param' size-in-bits='256' is-struct='yes' visibility='default' id='ed816da7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='id' type-id='f0981eed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='cb' type-id='e6a5d121' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='arg' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_am_recv_param' size-in-bits='128' is-struct='yes' visibility='default' id='33a55fe9'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='recv_attr' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='reply_ep' type-id='4420229f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_conn_request_attr' size-in-bits='1152' is-struct='yes' visibility='default' id='6bfa8dfa'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='client_address' type-id='06b72fe4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='client_id' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_context_attr' size-in-bits='576' is-struct='yes' visibility='default' id='09b3df0b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='request_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='thread_mode' type-id='c0247eb7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='memory_types' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='name' type-id='16dc656a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='device_counter_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_datatype_attr' size-in-bits='256' is-struct='yes' visibility='default' id='d5bcc31e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='packed_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='buffer' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='count' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_ep_attr' size-in-bits='2624' is-struct='yes' visibility='default' id='0f3ff7e1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='16dc656a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='local_sockaddr' type-id='06b72fe4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='remote_sockaddr' type-id='06b72fe4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2368'>
        <var-decl name='transports' type-id='5ac73680' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2560'>
        <var-decl name='user_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_ep_evaluate_perf_attr_t' size-in-bits='128' is-struct='yes' naming-typedef-id='0b40e4d1' visibility='default' id='90c637be'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='estimated_time' type-id='a0eb0f08' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_ep_evaluate_perf_param_t' size-in-bits='128' is-struct='yes' naming-typedef-id='a5931c71' visibility='default' id='69efccc4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='message_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_ep_params' size-in-bits='832' is-struct='yes' visibility='default' id='2f182950'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='address' type-id='fa7aa96e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='err_mode' type-id='641c5831' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='err_handler' type-id='d0c5bddc' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='user_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='flags' type-id='f0981eed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='sockaddr' type-id='e251287b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='conn_request' type-id='508413a6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='local_sockaddr' type-id='e251287b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_err_handler' size-in-bits='128' is-struct='yes' visibility='default' id='cf2cb528'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='cb' type-id='ad9e18ea' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='arg' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_generic_dt_ops' size-in-bits='384' is-struct='yes' visibility='default' id='4e5b4521'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='start_pack' type-id='b3d6475a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='start_unpack' type-id='b3d6475a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='packed_size' type-id='caa804f2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='pack' type-id='7e493fe8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='unpack' type-id='db27c858' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='finish' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_lib_attr' size-in-bits='128' is-struct='yes' visibility='default' id='f96ed377'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='max_thread_level' type-id='c0247eb7' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_listener_accept_handler' size-in-bits='128' is-struct='yes' visibility='default' id='4e7b476e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='cb' type-id='c4d663e3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='arg' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_listener_attr' size-in-bits='1088' is-struct='yes' visibility='default' id='470cc36e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='sockaddr' type-id='06b72fe4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_listener_conn_handler' size-in-bits='128' is-struct='yes' visibility='default' id='98dcb168'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='cb' type-id='3172d6ad' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='arg' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_listener_params' size-in-bits='448' is-struct='yes' visibility='default' id='a4e75407'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='sockaddr' type-id='e251287b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='accept_handler' type-id='11347a02' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='conn_handler' type-id='9a1e3480' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_mem_advise_params' size-in-bits='256' is-struct='yes' visibility='default' id='e2c9895d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='address' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='advice' type-id='6266ff24' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_mem_attr' size-in-bits='256' is-struct='yes' visibility='default' id='874f998d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='address' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='mem_type' type-id='eafc6895' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_mem_map_params' size-in-bits='384' is-struct='yes' visibility='default' id='ba9e1e43'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='address' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='flags' type-id='f0981eed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='prot' type-id='f0981eed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='memory_type' type-id='eafc6895' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='exported_memh_buffer' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_memh_buffer_release_params' size-in-bits='64' is-struct='yes' visibility='default' id='9d97e36f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_memh_pack_params' size-in-bits='128' is-struct='yes' visibility='default' id='d7ae4ad0'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_params' size-in-bits='704' is-struct='yes' visibility='default' id='6e492ea2'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='features' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='request_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='request_init' type-id='551b1e66' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='request_cleanup' type-id='ca7f3696' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='tag_sender_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='mt_workers_shared' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='estimated_num_eps' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='estimated_num_ppn' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='node_local_id' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_request_attr_t' size-in-bits='256' is-struct='yes' naming-typedef-id='ad4714fb' visibility='default' id='987cafee'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='debug_string' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='debug_string_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='status' type-id='812996ef' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='mem_type' type-id='eafc6895' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_request_param_t' size-in-bits='768' is-struct='yes' naming-typedef-id='304f5fbf' visibility='default' id='8e67baf4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='op_attr_mask' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='request' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='cb' type-id='ac5ab595' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='datatype' type-id='512b6776' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='user_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='reply_buffer' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='memory_type' type-id='eafc6895' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='recv_info' type-id='ac5ab596' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='memh' type-id='667dbb11' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='remote_datatype' type-id='512b6776' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='remote' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='remote_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_rkey_compare_params' size-in-bits='64' is-struct='yes' visibility='default' id='7a83b130'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_stream_poll_ep' size-in-bits='320' is-struct='yes' visibility='default' id='0ca8c174'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='ep' type-id='4420229f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='user_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='flags' type-id='f0981eed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='reserved' type-id='fa9986a5' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_tag_recv_info' size-in-bits='128' is-struct='yes' visibility='default' id='77027572'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='sender_tag' type-id='2092c400' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='length' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_transport_entry_t' size-in-bits='128' is-struct='yes' naming-typedef-id='ac3884ea' visibility='default' id='61b22869'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='transport_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='device_name' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_transports_t' size-in-bits='192' is-struct='yes' naming-typedef-id='5ac73680' visibility='default' id='d6c0e4fd'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='entries' type-id='4ecbf671' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='num_entries' type-id='f0981eed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='entry_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_worker_address_attr' size-in-bits='128' is-struct='yes' visibility='default' id='bfe4f975'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='worker_uid' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_worker_attr' size-in-bits='640' is-struct='yes' visibility='default' id='04beebc8'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='thread_mode' type-id='c0247eb7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='address_flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='address' type-id='55a686a7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='address_length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='max_am_header' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='name' type-id='16dc656a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='max_debug_string' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucp_worker_params' size-in-bits='1600' is-struct='yes' visibility='default' id='cdb7817d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='thread_mode' type-id='c0247eb7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='cpu_mask' type-id='703ede5c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='events' type-id='f0981eed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='user_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='event_fd' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1408'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='am_alignment' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1536'>
        <var-decl name='client_id' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucs_callbackq' size-in-bits='1088' is-struct='yes' visibility='default' id='f603f66f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='fast_elems' type-id='78ec05b2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='priv' type-id='ab6f8068' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucs_callbackq_elem' size-in-bits='128' is-struct='yes' visibility='default' id='5930e0fb'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='cb' type-id='04e3e3d6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='arg' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucs_cpu_set_t' size-in-bits='1024' is-struct='yes' naming-typedef-id='703ede5c' visibility='default' id='464cbcb3'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='ucs_bits' type-id='ba48c5fe' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucs_linear_func_t' size-in-bits='128' is-struct='yes' naming-typedef-id='b60305d1' visibility='default' id='52fcfbfa'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='c' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='m' type-id='a0eb0f08' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='ucs_sock_addr' size-in-bits='128' is-struct='yes' visibility='default' id='d826dd2f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='addr' type-id='baac96cf' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='addrlen' type-id='6b2697b0' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_allocated_memory' size-in-bits='384' is-struct='yes' visibility='default' id='854502bd'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='address' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='method' type-id='1c3d34c5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='mem_type' type-id='eafc6895' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='md' type-id='b0dcf2af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='memh' type-id='6ad7d065' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='sys_device' type-id='4ec79c01' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_cm_attr' size-in-bits='128' is-struct='yes' visibility='default' id='62fa7b16'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='max_conn_priv' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_cm_ep_client_connect_args' size-in-bits='192' is-struct='yes' visibility='default' id='b7bd00b1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='remote_data' type-id='eb7f9d64' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='status' type-id='812996ef' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_cm_ep_priv_data_pack_args' size-in-bits='320' is-struct='yes' visibility='default' id='66427b7d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='dev_name' type-id='16dc656a' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_cm_ep_resolve_args' size-in-bits='384' is-struct='yes' visibility='default' id='7f393005'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='dev_name' type-id='16dc656a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='status' type-id='812996ef' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_cm_ep_server_conn_notify_args' size-in-bits='128' is-struct='yes' visibility='default' id='325cb321'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='status' type-id='812996ef' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_cm_listener_conn_request_args' size-in-bits='576' is-struct='yes' visibility='default' id='4abec546'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='dev_name' type-id='16dc656a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='conn_request' type-id='52f7c70a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='remote_data' type-id='eb7f9d64' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='client_address' type-id='e251287b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_cm_remote_data' size-in-bits='320' is-struct='yes' visibility='default' id='cf5903b8'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='dev_addr' type-id='f91a87ae' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='dev_addr_length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='conn_priv_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='conn_priv_data_length' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_completion' size-in-bits='128' is-struct='yes' visibility='default' id='14f5a3ee'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='func' type-id='e8b3f4b4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='count' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='status' type-id='812996ef' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_component_attr' size-in-bits='384' is-struct='yes' visibility='default' id='919a3a33'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='ac1fa8c0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='md_resource_count' type-id='f0981eed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='md_resources' type-id='673fbbd9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_ep' size-in-bits='64' is-struct='yes' visibility='default' id='5ecccfbd'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='iface' type-id='8364f71e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_ep_connect_params' size-in-bits='192' is-struct='yes' visibility='default' id='f3044027'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='private_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='private_data_length' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_ep_params' size-in-bits='1280' is-struct='yes' visibility='default' id='8bc0b3bc'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='iface' type-id='8364f71e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='user_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='dev_addr' type-id='f91a87ae' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='iface_addr' type-id='1d2f2a80' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='sockaddr' type-id='a1a23a53' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='sockaddr_cb_flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='sockaddr_pack_cb' type-id='f535dcbb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='cm' type-id='c62f7c76' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='conn_request' type-id='52f7c70a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='sockaddr_cb_client' type-id='1ead2e07' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='sockaddr_cb_server' type-id='673b5293' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='disconnect_cb' type-id='3272f7b2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='path_index' type-id='f0981eed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='cm_resolve_cb' type-id='8c8365e9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='private_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='private_data_length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='local_sockaddr' type-id='a1a23a53' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='dev_addr_length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='iface_addr_length' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_iface' size-in-bits='3200' is-struct='yes' visibility='default' id='a97cfa82'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='ops' type-id='3d06dec9' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_iface_attr' size-in-bits='4288' is-struct='yes' visibility='default' id='72cd8080'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='cap' type-id='e7f43f72' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2496'>
        <var-decl name='device_addr_len' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2560'>
        <var-decl name='iface_addr_len' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2624'>
        <var-decl name='ep_addr_len' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2688'>
        <var-decl name='max_conn_priv' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2752'>
        <var-decl name='listen_sockaddr' type-id='06b72fe4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3776'>
        <var-decl name='overhead' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3840'>
        <var-decl name='bandwidth' type-id='e7bfd9cc' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3968'>
        <var-decl name='latency' type-id='b60305d1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='4096'>
        <var-decl name='priority' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='4160'>
        <var-decl name='max_num_eps' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='4224'>
        <var-decl name='dev_num_paths' type-id='f0981eed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='4256'>
        <var-decl name='ctl_device' type-id='4ec79c01' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_iface_ops' size-in-bits='3200' is-struct='yes' visibility='default' id='cd2ee191'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='ep_put_short' type-id='b423745d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='ep_put_bcopy' type-id='6782a562' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='ep_put_zcopy' type-id='a727664a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='ep_get_short' type-id='5ca0b1f2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='ep_get_bcopy' type-id='e7911ecd' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='ep_get_zcopy' type-id='66fd5755' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='ep_am_short' type-id='ff357936' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='ep_am_short_iov' type-id='7c145af9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='ep_am_bcopy' type-id='571b0de9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='ep_am_zcopy' type-id='59baf2e1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='ep_atomic_cswap64' type-id='a7ada249' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='ep_atomic_cswap32' type-id='2387eee0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='ep_atomic32_post' type-id='7a1d3acc' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='ep_atomic64_post' type-id='3ae420ab' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='ep_atomic32_fetch' type-id='8630398e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='ep_atomic64_fetch' type-id='97e7f463' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='ep_tag_eager_short' type-id='639fe6af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='ep_tag_eager_bcopy' type-id='8eac28bc' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='ep_tag_eager_zcopy' type-id='65430164' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='ep_tag_rndv_zcopy' type-id='38d7942e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='ep_tag_rndv_cancel' type-id='c58f37e3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='ep_tag_rndv_request' type-id='bb3b9890' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1408'>
        <var-decl name='iface_tag_recv_zcopy' type-id='8d013a1d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='iface_tag_recv_cancel' type-id='0cf19182' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1536'>
        <var-decl name='ep_pending_add' type-id='89770538' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1600'>
        <var-decl name='ep_pending_purge' type-id='b3f695e8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1664'>
        <var-decl name='ep_flush' type-id='634e739f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1728'>
        <var-decl name='ep_fence' type-id='d17fd346' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1792'>
        <var-decl name='ep_check' type-id='5256f189' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1856'>
        <var-decl name='ep_create' type-id='d08c09b7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1920'>
        <var-decl name='ep_connect' type-id='ee6d4a83' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1984'>
        <var-decl name='ep_disconnect' type-id='d2dbd1a5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2048'>
        <var-decl name='cm_ep_conn_notify' type-id='26fedc3a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2112'>
        <var-decl name='ep_destroy' type-id='2f74cb6f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2176'>
        <var-decl name='ep_get_address' type-id='be719f28' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2240'>
        <var-decl name='ep_connect_to_ep' type-id='0b89e18f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2304'>
        <var-decl name='iface_accept' type-id='7c3585ae' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2368'>
        <var-decl name='iface_reject' type-id='b08b735f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2432'>
        <var-decl name='iface_flush' type-id='4cdc58b8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2496'>
        <var-decl name='iface_fence' type-id='54a3de49' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2560'>
        <var-decl name='iface_progress_enable' type-id='35397813' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2624'>
        <var-decl name='iface_progress_disable' type-id='6a6ff862' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2688'>
        <var-decl name='iface_progress' type-id='36b02d0b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2752'>
        <var-decl name='iface_event_fd_get' type-id='7786963a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2816'>
        <var-decl name='iface_event_arm' type-id='1ca05539' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2880'>
        <var-decl name='iface_close' type-id='96f8ad52' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2944'>
        <var-decl name='iface_query' type-id='78a76ae2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3008'>
        <var-decl name='iface_get_device_address' type-id='1a271e46' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3072'>
        <var-decl name='iface_get_address' type-id='234d8e57' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3136'>
        <var-decl name='iface_is_reachable' type-id='9dc67732' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_iface_params' size-in-bits='2432' is-struct='yes' visibility='default' id='350d9765'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='cpu_mask' type-id='703ede5c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='open_mode' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='mode' type-id='ac5ab597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='stats_root' type-id='64f8e3fe' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1536'>
        <var-decl name='rx_headroom' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1600'>
        <var-decl name='err_handler_arg' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1664'>
        <var-decl name='err_handler' type-id='9e6cfb95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1728'>
        <var-decl name='err_handler_flags' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1792'>
        <var-decl name='eager_arg' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1856'>
        <var-decl name='eager_cb' type-id='7e24fdc8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1920'>
        <var-decl name='rndv_arg' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1984'>
        <var-decl name='rndv_cb' type-id='f25e38c0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2048'>
        <var-decl name='async_event_arg' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2112'>
        <var-decl name='async_event_cb' type-id='0f1c2597' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2176'>
        <var-decl name='keepalive_interval' type-id='886a07e8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2240'>
        <var-decl name='am_alignment' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2304'>
        <var-decl name='am_align_offset' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2368'>
        <var-decl name='features' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_iov' size-in-bits='320' is-struct='yes' visibility='default' id='b740364e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='buffer' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='memh' type-id='6ad7d065' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='stride' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='count' type-id='f0981eed' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_listener' size-in-bits='64' is-struct='yes' visibility='default' id='724713b8'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='cm' type-id='c62f7c76' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_listener_attr' size-in-bits='1088' is-struct='yes' visibility='default' id='304daa92'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='sockaddr' type-id='06b72fe4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_listener_params' size-in-bits='256' is-struct='yes' visibility='default' id='d8dedc33'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='backlog' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='conn_request_cb' type-id='0b511d24' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='user_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_md_attr' size-in-bits='1792' is-struct='yes' visibility='default' id='e0830731'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='cap' type-id='e7f43f73' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='reg_cost' type-id='b60305d1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='component_name' type-id='ac1fa8c0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='rkey_packed_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='local_cpus' type-id='703ede5c' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_md_mem_attr' size-in-bits='384' is-struct='yes' visibility='default' id='a25a7723'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='mem_type' type-id='eafc6895' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='sys_dev' type-id='4ec79c01' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='base_address' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='alloc_length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='dmabuf_fd' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='dmabuf_offset' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_md_resource_desc' size-in-bits='128' is-struct='yes' visibility='default' id='785bf83a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='md_name' type-id='ac1fa8c0' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_mem_alloc_params_t' size-in-bits='512' is-struct='yes' naming-typedef-id='36dbb124' visibility='default' id='518eb2c1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='field_mask' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='flags' type-id='f0981eed' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='address' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='mem_type' type-id='eafc6895' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='mds' type-id='e7f43f74' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='sys_device' type-id='4ec79c01' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_pending_req' size-in-bits='384' is-struct='yes' visibility='default' id='37ae0424'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='func' type-id='f5f7c30d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='priv' type-id='36c46961' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_ppn_bandwidth' size-in-bits='128' is-struct='yes' visibility='default' id='573e41ec'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='dedicated' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='shared' type-id='a0eb0f08' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_rkey_bundle' size-in-bits='192' is-struct='yes' visibility='default' id='d2118d56'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='rkey' type-id='63aac14b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='handle' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='type' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_tag_context' size-in-bits='448' is-struct='yes' visibility='default' id='b3dd2204'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='tag_consumed_cb' type-id='c3f84a5a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='completed_cb' type-id='9f903458' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='rndv_cb' type-id='1accf96c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='priv' type-id='16dc656a' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_tl_resource_desc' size-in-bits='416' is-struct='yes' visibility='default' id='b009ca47'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='tl_name' type-id='f0110942' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='80'>
        <var-decl name='dev_name' type-id='16dc656a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='dev_type' type-id='8fc46833' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='sys_device' type-id='4ec79c01' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='uct_worker' size-in-bits='1088' is-struct='yes' visibility='default' id='f2cac15e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='progress_q' type-id='3240c56f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__8' size-in-bits='128' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f75'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='tl_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='dev_name' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__13' size-in-bits='128' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f74'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='mds' type-id='cea36ecf' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='count' type-id='f0981eed' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__5' size-in-bits='256' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f76'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='max_short' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='max_bcopy' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='max_zcopy' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='max_iov' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__2' size-in-bits='512' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f77'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='max_short' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='max_bcopy' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='min_zcopy' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='max_zcopy' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='opt_zcopy_align' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='align_mtu' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='max_hdr' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='max_iov' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__1' size-in-bits='448' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f78'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='max_short' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='max_bcopy' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='min_zcopy' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='max_zcopy' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='opt_zcopy_align' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='align_mtu' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='max_iov' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__6' size-in-bits='192' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f79'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='max_zcopy' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='max_hdr' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='max_iov' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__4' size-in-bits='256' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f7a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='min_recv' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='max_zcopy' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='max_iov' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='max_outstanding' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__' size-in-bits='2496' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f72'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='put' type-id='e7f43f78' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='get' type-id='e7f43f78' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='am' type-id='e7f43f77' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1408'>
        <var-decl name='tag' type-id='e7f43f7b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2112'>
        <var-decl name='atomic32' type-id='e7f43f7c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2240'>
        <var-decl name='atomic64' type-id='e7f43f7c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2368'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2432'>
        <var-decl name='event_flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__3' size-in-bits='704' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f7b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='recv' type-id='e7f43f7a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='eager' type-id='e7f43f76' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='rndv' type-id='e7f43f79' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__9' size-in-bits='320' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f7d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='listen_sockaddr' type-id='e251287b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='conn_request_arg' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='conn_request_cb' type-id='9eda1c74' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='cb_flags' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__10' size-in-bits='8' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f7e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='status' type-id='812996ef' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__11' size-in-bits='448' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f73'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='max_alloc' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='max_reg' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reg_mem_types' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='detect_mem_types' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='alloc_mem_types' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='access_mem_types' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='__anonymous_struct__7' size-in-bits='128' is-struct='yes' is-anonymous='yes' visibility='default' id='e7f43f7c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='op_flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='fop_flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='FILE' type-id='ec1ed955' id='aa12d1ba'/>
    <typedef-decl name='_IO_lock_t' type-id='48b5725f' id='bb4788fa'/>
    <typedef-decl name='__off64_t' type-id='95e97e5f' id='724e4de6'/>
    <typedef-decl name='__off_t' type-id='95e97e5f' id='79989e9c'/>
    <typedef-decl name='__socklen_t' type-id='f0981eed' id='83f97a0a'/>
    <typedef-decl name='__ssize_t' type-id='95e97e5f' id='41060289'/>
    <typedef-decl name='__uint16_t' type-id='f0981eec' id='253c2d2a'/>
    <typedef-decl name='__uint32_t' type-id='f0981eed' id='62f1140c'/>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='__uint8_t' type-id='002ac4a6' id='c51d6389'/>
    <typedef-decl name='sa_family_t' type-id='f0981eec' id='376fda66'/>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <typedef-decl name='socklen_t' type-id='83f97a0a' id='6b2697b0'/>
    <typedef-decl name='ssize_t' type-id='41060289' id='79a0948f'/>
    <typedef-decl name='ucp_address_t' type-id='2b4d8164' id='657f5500'/>
    <typedef-decl name='ucp_am_callback_t' type-id='efd91524' id='729791fc'/>
    <typedef-decl name='ucp_am_handler_param_t' type-id='ed816da7' id='7aeeef19'/>
    <typedef-decl name='ucp_am_recv_callback_t' type-id='bb0f0dfe' id='e6a5d121'/>
    <typedef-decl name='ucp_am_recv_data_nbx_callback_t' type-id='b6b1a5c0' id='4c33cfe7'/>
    <typedef-decl name='ucp_am_recv_param_t' type-id='33a55fe9' id='b7b49e0d'/>
    <typedef-decl name='ucp_atomic_fetch_op_t' type-id='57b78bfc' id='96ba1398'/>
    <typedef-decl name='ucp_atomic_op_t' type-id='1b0fb34d' id='2327fff9'/>
    <typedef-decl name='ucp_atomic_post_op_t' type-id='4ac09c98' id='d922b374'/>
    <typedef-decl name='ucp_config_t' type-id='8082cf42' id='0d1dbe44'/>
    <typedef-decl name='ucp_conn_request_attr_t' type-id='6bfa8dfa' id='0ec76c72'/>
    <typedef-decl name='ucp_conn_request_h' type-id='706f3d86' id='508413a6'/>
    <typedef-decl name='ucp_context_attr_t' type-id='09b3df0b' id='147ecf3d'/>
    <typedef-decl name='ucp_context_h' type-id='0aa773ff' id='134a3013'/>
    <typedef-decl name='ucp_datatype_attr_t' type-id='d5bcc31e' id='7cf7e3ce'/>
    <typedef-decl name='ucp_datatype_t' type-id='9c313c2d' id='512b6776'/>
    <typedef-decl name='ucp_ep_attr_t' type-id='0f3ff7e1' id='540a3371'/>
    <typedef-decl name='ucp_ep_evaluate_perf_attr_t' type-id='90c637be' id='0b40e4d1'/>
    <typedef-decl name='ucp_ep_evaluate_perf_param_t' type-id='69efccc4' id='a5931c71'/>
    <typedef-decl name='ucp_ep_h' type-id='a3eb0831' id='4420229f'/>
    <typedef-decl name='ucp_ep_params_t' type-id='2f182950' id='4cef5d38'/>
    <typedef-decl name='ucp_err_handler_cb_t' type-id='9b960634' id='ad9e18ea'/>
    <typedef-decl name='ucp_err_handler_t' type-id='cf2cb528' id='d0c5bddc'/>
    <typedef-decl name='ucp_err_handling_mode_t' type-id='2f8c2b5d' id='641c5831'/>
    <typedef-decl name='ucp_generic_dt_ops_t' type-id='4e5b4521' id='bb1ce1a7'/>
    <typedef-decl name='ucp_lib_attr_t' type-id='f96ed377' id='ee206aad'/>
    <typedef-decl name='ucp_listener_accept_callback_t' type-id='7d4bb686' id='c4d663e3'/>
    <typedef-decl name='ucp_listener_accept_handler_t' type-id='4e7b476e' id='11347a02'/>
    <typedef-decl name='ucp_listener_attr_t' type-id='470cc36e' id='63f70e62'/>
    <typedef-decl name='ucp_listener_conn_callback_t' type-id='5f0c877b' id='3172d6ad'/>
    <typedef-decl name='ucp_listener_conn_handler_t' type-id='98dcb168' id='9a1e3480'/>
    <typedef-decl name='ucp_listener_h' type-id='e91f5d72' id='3de05556'/>
    <typedef-decl name='ucp_listener_params_t' type-id='a4e75407' id='599efb93'/>
    <typedef-decl name='ucp_mem_advice_t' type-id='d8c5ca73' id='6266ff24'/>
    <typedef-decl name='ucp_mem_advise_params_t' type-id='e2c9895d' id='46e63205'/>
    <typedef-decl name='ucp_mem_attr_t' type-id='874f998d' id='ad5927f7'/>
    <typedef-decl name='ucp_mem_h' type-id='0f377235' id='667dbb11'/>
    <typedef-decl name='ucp_mem_map_params_t' type-id='ba9e1e43' id='9f71cf29'/>
    <typedef-decl name='ucp_memh_buffer_release_params_t' type-id='9d97e36f' id='9b902e9d'/>
    <typedef-decl name='ucp_memh_pack_params_t' type-id='d7ae4ad0' id='c1bdbcee'/>
    <typedef-decl name='ucp_params_t' type-id='6e492ea2' id='3f9964a0'/>
    <typedef-decl name='ucp_request_attr_t' type-id='987cafee' id='ad4714fb'/>
    <typedef-decl name='ucp_request_cleanup_callback_t' type-id='b7f9d8e6' id='ca7f3696'/>
    <typedef-decl name='ucp_request_init_callback_t' type-id='b7f9d8e6' id='551b1e66'/>
    <typedef-decl name='ucp_request_param_t' type-id='8e67baf4' id='304f5fbf'/>
    <typedef-decl name='ucp_rkey_compare_params_t' type-id='7a83b130' id='17563c80'/>
    <typedef-decl name='ucp_rkey_h' type-id='38b9ee01' id='33de3c13'/>
    <typedef-decl name='ucp_send_callback_t' type-id='0e74b2b4' id='9d81c908'/>
    <typedef-decl name='ucp_send_nbx_callback_t' type-id='e41b2f56' id='5d800ba5'/>
    <typedef-decl name='ucp_stream_poll_ep_t' type-id='0ca8c174' id='aec96a56'/>
    <typedef-decl name='ucp_stream_recv_callback_t' type-id='dd232f6e' id='c489840b'/>
    <typedef-decl name='ucp_stream_recv_nbx_callback_t' type-id='b6b1a5c0' id='cf61aaee'/>
    <typedef-decl name='ucp_tag_message_h' type-id='c493c4e2' id='ac2ba224'/>
    <typedef-decl name='ucp_tag_recv_callback_t' type-id='f3f81ff0' id='8afd7b21'/>
    <typedef-decl name='ucp_tag_recv_info_t' type-id='77027572' id='3e23754a'/>
    <typedef-decl name='ucp_tag_recv_nbx_callback_t' type-id='cc3af1f9' id='52bfb280'/>
    <typedef-decl name='ucp_tag_t' type-id='9c313c2d' id='2092c400'/>
    <typedef-decl name='ucp_transport_entry_t' type-id='61b22869' id='ac3884ea'/>
    <typedef-decl name='ucp_transports_t' type-id='d6c0e4fd' id='5ac73680'/>
    <typedef-decl name='ucp_worker_address_attr_t' type-id='bfe4f975' id='e440dd79'/>
    <typedef-decl name='ucp_worker_attr_t' type-id='04beebc8' id='ada20218'/>
    <typedef-decl name='ucp_worker_h' type-id='568022c8' id='2e5fb3a0'/>
    <typedef-decl name='ucp_worker_params_t' type-id='cdb7817d' id='fe28b4e5'/>
    <typedef-decl name='ucs_async_context_t' type-id='e9f37661' id='6e5fa9b1'/>
    <typedef-decl name='ucs_callback_t' type-id='caa804f3' id='04e3e3d6'/>
    <typedef-decl name='ucs_callbackq_elem_t' type-id='5930e0fb' id='a3cfe34d'/>
    <typedef-decl name='ucs_callbackq_priv_t' type-id='d3824481' id='c6928043'/>
    <typedef-decl name='ucs_callbackq_t' type-id='f603f66f' id='3240c56f'/>
    <typedef-decl name='ucs_config_print_flags_t' type-id='f7cc4207' id='75b66e4b'/>
    <typedef-decl name='ucs_cpu_mask_t' type-id='9c313c2d' id='0603bc8e'/>
    <typedef-decl name='ucs_cpu_set_t' type-id='464cbcb3' id='703ede5c'/>
    <typedef-decl name='ucs_linear_func_t' type-id='52fcfbfa' id='b60305d1'/>
    <typedef-decl name='ucs_memory_type_t' type-id='8478ae22' id='eafc6895'/>
    <typedef-decl name='ucs_sock_addr_t' type-id='d826dd2f' id='e251287b'/>
    <typedef-decl name='ucs_stats_node_t' type-id='f1bf59cb' id='f5a0ddf5'/>
    <typedef-decl name='ucs_status_ptr_t' type-id='eaa32e2f' id='630d672e'/>
    <typedef-decl name='ucs_status_t' type-id='83e5cf5b' id='812996ef'/>
    <typedef-decl name='ucs_sys_device_t' type-id='b96825af' id='4ec79c01'/>
    <typedef-decl name='ucs_thread_mode_t' type-id='523d3b93' id='c0247eb7'/>
    <typedef-decl name='ucs_time_t' type-id='9c313c2d' id='886a07e8'/>
    <typedef-decl name='uct_alloc_method_t' type-id='c7323099' id='1c3d34c5'/>
    <typedef-decl name='uct_allocated_memory_t' type-id='854502bd' id='542121ff'/>
    <typedef-decl name='uct_am_callback_t' type-id='f9b94864' id='d61b86d0'/>
    <typedef-decl name='uct_am_trace_type_t' type-id='89b18586' id='63b0c271'/>
    <typedef-decl name='uct_am_tracer_t' type-id='0ef8a3aa' id='5c07f682'/>
    <typedef-decl name='uct_async_event_cb_t' type-id='76794904' id='0f1c2597'/>
    <typedef-decl name='uct_cm_attr_t' type-id='62fa7b16' id='436d98c2'/>
    <typedef-decl name='uct_cm_config_t' type-id='b34774cb' id='3c6d727f'/>
    <typedef-decl name='uct_cm_ep_client_connect_args_t' type-id='b7bd00b1' id='68e36d9d'/>
    <typedef-decl name='uct_cm_ep_client_connect_callback_t' type-id='40c58bce' id='1ead2e07'/>
    <typedef-decl name='uct_cm_ep_conn_notify_func_t' type-id='05173a4c' id='26fedc3a'/>
    <typedef-decl name='uct_cm_ep_priv_data_pack_args_t' type-id='66427b7d' id='24716249'/>
    <typedef-decl name='uct_cm_ep_priv_data_pack_callback_t' type-id='4ddb33d9' id='f535dcbb'/>
    <typedef-decl name='uct_cm_ep_resolve_args_t' type-id='7f393005' id='6311fc8b'/>
    <typedef-decl name='uct_cm_ep_resolve_callback_t' type-id='7fc4aca0' id='8c8365e9'/>
    <typedef-decl name='uct_cm_ep_server_conn_notify_args_t' type-id='325cb321' id='02ad40d1'/>
    <typedef-decl name='uct_cm_ep_server_conn_notify_callback_t' type-id='4c496a4a' id='673b5293'/>
    <typedef-decl name='uct_cm_h' type-id='61c01d0f' id='c62f7c76'/>
    <typedef-decl name='uct_cm_listener_conn_request_args_t' type-id='4abec546' id='1626b6ba'/>
    <typedef-decl name='uct_cm_listener_conn_request_callback_t' type-id='154ce59a' id='0b511d24'/>
    <typedef-decl name='uct_cm_remote_data_t' type-id='cf5903b8' id='4de3f696'/>
    <typedef-decl name='uct_cm_t' type-id='5dc6bdfc' id='c22f762a'/>
    <typedef-decl name='uct_completion_callback_t' type-id='9dcbe464' id='e8b3f4b4'/>
    <typedef-decl name='uct_completion_t' type-id='14f5a3ee' id='28be03c8'/>
    <typedef-decl name='uct_component_attr_t' type-id='919a3a33' id='3d30d81d'/>
    <typedef-decl name='uct_component_h' type-id='908913a7' id='013867b3'/>
    <typedef-decl name='uct_conn_request_h' type-id='eaa32e2f' id='52f7c70a'/>
    <typedef-decl name='uct_device_addr_t' type-id='2f3e2108' id='d663d740'/>
    <typedef-decl name='uct_device_type_t' type-id='5850bcaf' id='8fc46833'/>
    <typedef-decl name='uct_ep_addr_t' type-id='cf95e365' id='36d5f2a5'/>
    <typedef-decl name='uct_ep_am_bcopy_func_t' type-id='4043728d' id='571b0de9'/>
    <typedef-decl name='uct_ep_am_short_func_t' type-id='790b2803' id='ff357936'/>
    <typedef-decl name='uct_ep_am_short_iov_func_t' type-id='5dad6a84' id='7c145af9'/>
    <typedef-decl name='uct_ep_am_zcopy_func_t' type-id='41c8abe0' id='59baf2e1'/>
    <typedef-decl name='uct_ep_atomic32_fetch_func_t' type-id='00d136fa' id='8630398e'/>
    <typedef-decl name='uct_ep_atomic32_post_func_t' type-id='c89a74dc' id='7a1d3acc'/>
    <typedef-decl name='uct_ep_atomic64_fetch_func_t' type-id='449dcae1' id='97e7f463'/>
    <typedef-decl name='uct_ep_atomic64_post_func_t' type-id='c89a74dd' id='3ae420ab'/>
    <typedef-decl name='uct_ep_atomic_cswap32_func_t' type-id='6835ffda' id='2387eee0'/>
    <typedef-decl name='uct_ep_atomic_cswap64_func_t' type-id='c67d6d01' id='a7ada249'/>
    <typedef-decl name='uct_ep_check_func_t' type-id='634e739f' id='5256f189'/>
    <typedef-decl name='uct_ep_connect_func_t' type-id='792b969a' id='ee6d4a83'/>
    <typedef-decl name='uct_ep_connect_params_t' type-id='f3044027' id='b2e7c34f'/>
    <typedef-decl name='uct_ep_connect_to_ep_func_t' type-id='5cda17ff' id='0b89e18f'/>
    <typedef-decl name='uct_ep_create_func_t' type-id='6f9207e0' id='d08c09b7'/>
    <typedef-decl name='uct_ep_destroy_func_t' type-id='42fe3e38' id='2f74cb6f'/>
    <typedef-decl name='uct_ep_disconnect_cb_t' type-id='2bf3fe82' id='3272f7b2'/>
    <typedef-decl name='uct_ep_disconnect_func_t' type-id='a3b6b1a6' id='d2dbd1a5'/>
    <typedef-decl name='uct_ep_fence_func_t' type-id='a3b6b1a6' id='d17fd346'/>
    <typedef-decl name='uct_ep_flush_func_t' type-id='6200e56a' id='634e739f'/>
    <typedef-decl name='uct_ep_get_address_func_t' type-id='4fcd5d55' id='be719f28'/>
    <typedef-decl name='uct_ep_get_bcopy_func_t' type-id='986da5b7' id='e7911ecd'/>
    <typedef-decl name='uct_ep_get_short_func_t' type-id='40a547f4' id='5ca0b1f2'/>
    <typedef-decl name='uct_ep_get_zcopy_func_t' type-id='a727664a' id='66fd5755'/>
    <typedef-decl name='uct_ep_h' type-id='0349b1dd' id='efde7f2b'/>
    <typedef-decl name='uct_ep_params_t' type-id='8bc0b3bc' id='e72535c4'/>
    <typedef-decl name='uct_ep_pending_add_func_t' type-id='4b113018' id='89770538'/>
    <typedef-decl name='uct_ep_pending_purge_func_t' type-id='067d9335' id='b3f695e8'/>
    <typedef-decl name='uct_ep_put_bcopy_func_t' type-id='ea418048' id='6782a562'/>
    <typedef-decl name='uct_ep_put_short_func_t' type-id='40a547f4' id='b423745d'/>
    <typedef-decl name='uct_ep_put_zcopy_func_t' type-id='3a834245' id='a727664a'/>
    <typedef-decl name='uct_ep_tag_eager_bcopy_func_t' type-id='6e54cb8a' id='8eac28bc'/>
    <typedef-decl name='uct_ep_tag_eager_short_func_t' type-id='a1c2236a' id='639fe6af'/>
    <typedef-decl name='uct_ep_tag_eager_zcopy_func_t' type-id='71da1f0f' id='65430164'/>
    <typedef-decl name='uct_ep_tag_rndv_cancel_func_t' type-id='67587d3e' id='c58f37e3'/>
    <typedef-decl name='uct_ep_tag_rndv_request_func_t' type-id='d53b1570' id='bb3b9890'/>
    <typedef-decl name='uct_ep_tag_rndv_zcopy_func_t' type-id='56d38e4d' id='38d7942e'/>
    <typedef-decl name='uct_error_handler_t' type-id='980cac3c' id='9e6cfb95'/>
    <typedef-decl name='uct_iface_accept_func_t' type-id='4d703485' id='7c3585ae'/>
    <typedef-decl name='uct_iface_addr_t' type-id='429e59c0' id='d307dcba'/>
    <typedef-decl name='uct_iface_attr_t' type-id='72cd8080' id='89d3507a'/>
    <typedef-decl name='uct_iface_close_func_t' type-id='aaa8e2a5' id='96f8ad52'/>
    <typedef-decl name='uct_iface_config_t' type-id='073e3085' id='b892ec87'/>
    <typedef-decl name='uct_iface_event_arm_func_t' type-id='de1bcb33' id='1ca05539'/>
    <typedef-decl name='uct_iface_event_fd_get_func_t' type-id='7ff32ef0' id='7786963a'/>
    <typedef-decl name='uct_iface_fence_func_t' type-id='de1bcb33' id='54a3de49'/>
    <typedef-decl name='uct_iface_flush_func_t' type-id='cc970915' id='4cdc58b8'/>
    <typedef-decl name='uct_iface_get_address_func_t' type-id='823dd215' id='234d8e57'/>
    <typedef-decl name='uct_iface_get_device_address_func_t' type-id='71d63633' id='1a271e46'/>
    <typedef-decl name='uct_iface_h' type-id='d3ae5160' id='8364f71e'/>
    <typedef-decl name='uct_iface_is_reachable_func_t' type-id='6afb2c08' id='9dc67732'/>
    <typedef-decl name='uct_iface_ops_t' type-id='cd2ee191' id='3d06dec9'/>
    <typedef-decl name='uct_iface_params_t' type-id='350d9765' id='e6c2965b'/>
    <typedef-decl name='uct_iface_progress_disable_func_t' type-id='35397813' id='6a6ff862'/>
    <typedef-decl name='uct_iface_progress_enable_func_t' type-id='a02b9ec7' id='35397813'/>
    <typedef-decl name='uct_iface_progress_func_t' type-id='11a1b2c9' id='36b02d0b'/>
    <typedef-decl name='uct_iface_query_func_t' type-id='d0e2f955' id='78a76ae2'/>
    <typedef-decl name='uct_iface_reject_func_t' type-id='7c3585ae' id='b08b735f'/>
    <typedef-decl name='uct_iface_tag_recv_cancel_func_t' type-id='77b084d6' id='0cf19182'/>
    <typedef-decl name='uct_iface_tag_recv_zcopy_func_t' type-id='6c8c8884' id='8d013a1d'/>
    <typedef-decl name='uct_iov_t' type-id='b740364e' id='7df076c2'/>
    <typedef-decl name='uct_listener_attr_t' type-id='304daa92' id='d84b4086'/>
    <typedef-decl name='uct_listener_h' type-id='f88b76ce' id='327b44b2'/>
    <typedef-decl name='uct_listener_params_t' type-id='d8dedc33' id='55a4d89f'/>
    <typedef-decl name='uct_md_attr_t' type-id='e0830731' id='1dea8101'/>
    <typedef-decl name='uct_md_config_t' type-id='5770a26c' id='ce0ad68c'/>
    <typedef-decl name='uct_md_h' type-id='94d0d371' id='b0dcf2af'/>
    <typedef-decl name='uct_md_mem_attr_t' type-id='a25a7723' id='9e825dff'/>
    <typedef-decl name='uct_md_resource_desc_t' type-id='785bf83a' id='2ef4ef14'/>
    <typedef-decl name='uct_mem_advice_t' type-id='7140663c' id='bc23cdd8'/>
    <typedef-decl name='uct_mem_alloc_params_t' type-id='518eb2c1' id='36dbb124'/>
    <typedef-decl name='uct_mem_h' type-id='eaa32e2f' id='6ad7d065'/>
    <typedef-decl name='uct_pack_callback_t' type-id='5d1dd8bc' id='0a27ead1'/>
    <typedef-decl name='uct_pending_callback_t' type-id='e2171cd6' id='f5f7c30d'/>
    <typedef-decl name='uct_pending_purge_callback_t' type-id='d534c144' id='405c5e19'/>
    <typedef-decl name='uct_pending_req_t' type-id='37ae0424' id='fa931ec0'/>
    <typedef-decl name='uct_ppn_bandwidth_t' type-id='573e41ec' id='e7bfd9cc'/>
    <typedef-decl name='uct_rkey_bundle_t' type-id='d2118d56' id='7b3a4496'/>
    <typedef-decl name='uct_rkey_t' type-id='e475ab95' id='63aac14b'/>
    <typedef-decl name='uct_sockaddr_accessibility_t' type-id='239fe95a' id='d5872066'/>
    <typedef-decl name='uct_sockaddr_conn_request_callback_t' type-id='05dafe93' id='9eda1c74'/>
    <typedef-decl name='uct_tag_context_t' type-id='b3dd2204' id='67e0eee8'/>
    <typedef-decl name='uct_tag_t' type-id='9c313c2d' id='d0ac0774'/>
    <typedef-decl name='uct_tag_unexp_eager_cb_t' type-id='19d76b1e' id='7e24fdc8'/>
    <typedef-decl name='uct_tag_unexp_rndv_cb_t' type-id='f4ae9ab8' id='f25e38c0'/>
    <typedef-decl name='uct_tl_resource_desc_t' type-id='b009ca47' id='dc27b031'/>
    <typedef-decl name='uct_unpack_callback_t' type-id='1f6ac5aa' id='500c5ca8'/>
    <typedef-decl name='uct_worker_cb_id_t' type-id='95e97e5e' id='d5bda7f8'/>
    <typedef-decl name='uct_worker_h' type-id='b06d05e4' id='6d0862ac'/>
    <typedef-decl name='uint16_t' type-id='253c2d2a' id='149c6638'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <typedef-decl name='uint8_t' type-id='c51d6389' id='b96825af'/>
    <typedef-decl name='uintptr_t' type-id='f0981eeb' id='e475ab95'/>
    <array-type-def dimensions='1' type-id='a3cfe34d' size-in-bits='1024' id='78ec05b2'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='0603bc8e' size-in-bits='1024' id='ba48c5fe'>
      <subrange length='16' type-id='f0981eeb' id='848d0938'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='b96825af' size-in-bits='128' id='fa9986a5'>
      <subrange length='16' type-id='f0981eeb' id='848d0938'/>
    </array-type-def>
    <union-decl name='__anonymous_union__1' size-in-bits='64' is-anonymous='yes' visibility='default' id='ac5ab596'>
      <data-member access='public'>
        <var-decl name='length' type-id='78c01427' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='tag_info' type-id='721843a1' visibility='default'/>
      </data-member>
    </union-decl>
    <union-decl name='__anonymous_union__2' size-in-bits='320' is-anonymous='yes' visibility='default' id='ac5ab597'>
      <data-member access='public'>
        <var-decl name='device' type-id='e7f43f75' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='sockaddr' type-id='e7f43f7d' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='stub' type-id='e7f43f7e' visibility='default'/>
      </data-member>
    </union-decl>
    <union-decl name='__anonymous_union__' size-in-bits='64' is-anonymous='yes' visibility='default' id='ac5ab595'>
      <data-member access='public'>
        <var-decl name='send' type-id='5d800ba5' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='recv' type-id='52bfb280' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='recv_stream' type-id='cf61aaee' visibility='default'/>
      </data-member>
      <data-member access='public'>
        <var-decl name='recv_am' type-id='4c33cfe7' visibility='default'/>
      </data-member>
    </union-decl>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unnamed-enum-underlying-type-8' is-anonymous='yes' size-in-bits='8' alignment-in-bits='8' id='4aba8549'/>
    <type-decl name='unsigned char' size-in-bits='8' id='002ac4a6'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eed'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <type-decl name='unsigned short int' size-in-bits='16' id='f0981eec'/>
    <pointer-type-def type-id='aa12d1ba' size-in-bits='64' id='822cd80b'/>
    <pointer-type-def type-id='ec1ed955' size-in-bits='64' id='dca988a5'/>
    <pointer-type-def type-id='a4036571' size-in-bits='64' id='570f8c59'/>
    <pointer-type-def type-id='bb4788fa' size-in-bits='64' id='cecf4ea7'/>
    <pointer-type-def type-id='010ae0b9' size-in-bits='64' id='e4c6fa61'/>
    <pointer-type-def type-id='79bd3751' size-in-bits='64' id='c65a1f29'/>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <pointer-type-def type-id='403dbc71' size-in-bits='64' id='e5f872ed'/>
    <qualified-type-def type-id='5221b18a' const='yes' id='9fb24b7f'/>
    <pointer-type-def type-id='9fb24b7f' size-in-bits='64' id='baac96cf'/>
    <qualified-type-def type-id='657f5500' const='yes' id='424dcdb0'/>
    <pointer-type-def type-id='424dcdb0' size-in-bits='64' id='fa7aa96e'/>
    <qualified-type-def type-id='7aeeef19' const='yes' id='77c870a9'/>
    <pointer-type-def type-id='77c870a9' size-in-bits='64' id='13891e39'/>
    <qualified-type-def type-id='b7b49e0d' const='yes' id='41dae25d'/>
    <pointer-type-def type-id='41dae25d' size-in-bits='64' id='22928155'/>
    <qualified-type-def type-id='0d1dbe44' const='yes' id='6bb51d74'/>
    <pointer-type-def type-id='6bb51d74' size-in-bits='64' id='ec1d3afa'/>
    <qualified-type-def type-id='a5931c71' const='yes' id='cc7cd501'/>
    <pointer-type-def type-id='cc7cd501' size-in-bits='64' id='138392b1'/>
    <qualified-type-def type-id='4cef5d38' const='yes' id='9c7ad168'/>
    <pointer-type-def type-id='9c7ad168' size-in-bits='64' id='97576ae6'/>
    <qualified-type-def type-id='bb1ce1a7' const='yes' id='b874b857'/>
    <pointer-type-def type-id='b874b857' size-in-bits='64' id='dcbe6cc7'/>
    <qualified-type-def type-id='599efb93' const='yes' id='747b7343'/>
    <pointer-type-def type-id='747b7343' size-in-bits='64' id='c756ae4b'/>
    <qualified-type-def type-id='9f71cf29' const='yes' id='3bad2419'/>
    <pointer-type-def type-id='3bad2419' size-in-bits='64' id='248ffc49'/>
    <qualified-type-def type-id='9b902e9d' const='yes' id='41fb050d'/>
    <pointer-type-def type-id='41fb050d' size-in-bits='64' id='05291c65'/>
    <qualified-type-def type-id='c1bdbcee' const='yes' id='a290785e'/>
    <pointer-type-def type-id='a290785e' size-in-bits='64' id='5d6d9e9c'/>
    <qualified-type-def type-id='3f9964a0' const='yes' id='0bae8cb0'/>
    <pointer-type-def type-id='0bae8cb0' size-in-bits='64' id='fdc7566e'/>
    <qualified-type-def type-id='304f5fbf' const='yes' id='acbdab8f'/>
    <pointer-type-def type-id='acbdab8f' size-in-bits='64' id='939534bf'/>
    <qualified-type-def type-id='17563c80' const='yes' id='d464bd70'/>
    <pointer-type-def type-id='d464bd70' size-in-bits='64' id='b49614ae'/>
    <qualified-type-def type-id='3e23754a' const='yes' id='3f1650ba'/>
    <pointer-type-def type-id='3f1650ba' size-in-bits='64' id='e020d2b0'/>
    <qualified-type-def type-id='fe28b4e5' const='yes' id='199eb9d5'/>
    <pointer-type-def type-id='199eb9d5' size-in-bits='64' id='53decc6d'/>
    <qualified-type-def type-id='e251287b' const='yes' id='ae4b5c6b'/>
    <pointer-type-def type-id='ae4b5c6b' size-in-bits='64' id='a1a23a53'/>
    <qualified-type-def type-id='1c3d34c5' const='yes' id='205c2335'/>
    <pointer-type-def type-id='205c2335' size-in-bits='64' id='100b49cd'/>
    <qualified-type-def type-id='542121ff' const='yes' id='7293c9af'/>
    <pointer-type-def type-id='7293c9af' size-in-bits='64' id='e3a63c5f'/>
    <qualified-type-def type-id='3c6d727f' const='yes' id='04026cef'/>
    <pointer-type-def type-id='04026cef' size-in-bits='64' id='14d13a1f'/>
    <qualified-type-def type-id='68e36d9d' const='yes' id='04d1490d'/>
    <pointer-type-def type-id='04d1490d' size-in-bits='64' id='bc762865'/>
    <qualified-type-def type-id='24716249' const='yes' id='24447df9'/>
    <pointer-type-def type-id='24447df9' size-in-bits='64' id='ead21329'/>
    <qualified-type-def type-id='6311fc8b' const='yes' id='aec278db'/>
    <pointer-type-def type-id='aec278db' size-in-bits='64' id='0d246363'/>
    <qualified-type-def type-id='02ad40d1' const='yes' id='3f2392e1'/>
    <pointer-type-def type-id='3f2392e1' size-in-bits='64' id='30001591'/>
    <qualified-type-def type-id='1626b6ba' const='yes' id='a036aa4a'/>
    <pointer-type-def type-id='a036aa4a' size-in-bits='64' id='960e3520'/>
    <qualified-type-def type-id='4de3f696' const='yes' id='1902dba6'/>
    <pointer-type-def type-id='1902dba6' size-in-bits='64' id='eb7f9d64'/>
    <qualified-type-def type-id='d663d740' const='yes' id='93225e70'/>
    <pointer-type-def type-id='93225e70' size-in-bits='64' id='f91a87ae'/>
    <qualified-type-def type-id='36d5f2a5' const='yes' id='160d8e15'/>
    <pointer-type-def type-id='160d8e15' size-in-bits='64' id='f656ed2d'/>
    <qualified-type-def type-id='b2e7c34f' const='yes' id='5ec5ff3f'/>
    <pointer-type-def type-id='5ec5ff3f' size-in-bits='64' id='46b08e0f'/>
    <qualified-type-def type-id='e72535c4' const='yes' id='a142b174'/>
    <pointer-type-def type-id='a142b174' size-in-bits='64' id='39fd36fa'/>
    <qualified-type-def type-id='d307dcba' const='yes' id='98d8bbaa'/>
    <pointer-type-def type-id='98d8bbaa' size-in-bits='64' id='1d2f2a80'/>
    <qualified-type-def type-id='b892ec87' const='yes' id='9663ed17'/>
    <pointer-type-def type-id='9663ed17' size-in-bits='64' id='fc4e7707'/>
    <qualified-type-def type-id='e6c2965b' const='yes' id='2fdc098b'/>
    <pointer-type-def type-id='2fdc098b' size-in-bits='64' id='f8632873'/>
    <qualified-type-def type-id='7df076c2' const='yes' id='00a49e32'/>
    <pointer-type-def type-id='00a49e32' size-in-bits='64' id='1b24dfc8'/>
    <qualified-type-def type-id='55a4d89f' const='yes' id='88e5560f'/>
    <pointer-type-def type-id='88e5560f' size-in-bits='64' id='a6069c3f'/>
    <qualified-type-def type-id='ce0ad68c' const='yes' id='965c53fc'/>
    <pointer-type-def type-id='965c53fc' size-in-bits='64' id='8957f9e2'/>
    <qualified-type-def type-id='b0dcf2af' const='yes' id='e787137f'/>
    <pointer-type-def type-id='e787137f' size-in-bits='64' id='cea36ecf'/>
    <qualified-type-def type-id='36dbb124' const='yes' id='e3dc9a74'/>
    <pointer-type-def type-id='e3dc9a74' size-in-bits='64' id='124701fa'/>
    <qualified-type-def type-id='7b3a4496' const='yes' id='9ee6f7a6'/>
    <pointer-type-def type-id='9ee6f7a6' size-in-bits='64' id='b197b164'/>
    <pointer-type-def type-id='eb7e6426' size-in-bits='64' id='6afb2c08'/>
    <pointer-type-def type-id='f310688e' size-in-bits='64' id='458f3060'/>
    <pointer-type-def type-id='9efbfb11' size-in-bits='64' id='b9b212f5'/>
    <pointer-type-def type-id='95e97e5e' size-in-bits='64' id='7292109c'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <pointer-type-def type-id='2ea97d28' size-in-bits='64' id='caa804f2'/>
    <pointer-type-def type-id='af24f6c6' size-in-bits='64' id='7e493fe8'/>
    <pointer-type-def type-id='bc750c92' size-in-bits='64' id='5d1dd8bc'/>
    <pointer-type-def type-id='e6ab1172' size-in-bits='64' id='cee3a4e4'/>
    <pointer-type-def type-id='964faff6' size-in-bits='64' id='ea418048'/>
    <pointer-type-def type-id='41619590' size-in-bits='64' id='6e54cb8a'/>
    <pointer-type-def type-id='97715081' size-in-bits='64' id='4043728d'/>
    <pointer-type-def type-id='1a1e7ad5' size-in-bits='64' id='4ddb33d9'/>
    <pointer-type-def type-id='35789a85' size-in-bits='64' id='d5ea9d41'/>
    <pointer-type-def type-id='a0bdedf2' size-in-bits='64' id='3a1cc2d4'/>
    <pointer-type-def type-id='064deb23' size-in-bits='64' id='91adc23f'/>
    <pointer-type-def type-id='32acaf8c' size-in-bits='64' id='06cf11ee'/>
    <pointer-type-def type-id='8e6b2ad8' size-in-bits='64' id='dc7cdc9a'/>
    <pointer-type-def type-id='550193e2' size-in-bits='64' id='d8093404'/>
    <pointer-type-def type-id='8ebe9bca' size-in-bits='64' id='a339baec'/>
    <pointer-type-def type-id='4e878f13' size-in-bits='64' id='c57b03a7'/>
    <pointer-type-def type-id='5e6d60e4' size-in-bits='64' id='d384c88e'/>
    <pointer-type-def type-id='f5e390eb' size-in-bits='64' id='79d4489f'/>
    <pointer-type-def type-id='be5585d6' size-in-bits='64' id='e4bb89d8'/>
    <pointer-type-def type-id='706d28fc' size-in-bits='64' id='f7f01fce'/>
    <pointer-type-def type-id='0652da62' size-in-bits='64' id='531ecd3c'/>
    <pointer-type-def type-id='819df701' size-in-bits='64' id='8ed82195'/>
    <pointer-type-def type-id='26aaeb03' size-in-bits='64' id='2267a29f'/>
    <pointer-type-def type-id='b417d605' size-in-bits='64' id='e18c3291'/>
    <pointer-type-def type-id='f3d31c5e' size-in-bits='64' id='18366ca0'/>
    <pointer-type-def type-id='89fcbb36' size-in-bits='64' id='322e5370'/>
    <pointer-type-def type-id='384a95d3' size-in-bits='64' id='d9b5660f'/>
    <pointer-type-def type-id='64cef21f' size-in-bits='64' id='bd3935eb'/>
    <pointer-type-def type-id='797346a0' size-in-bits='64' id='81ff16da'/>
    <pointer-type-def type-id='ce8723fb' size-in-bits='64' id='763ce3bf'/>
    <pointer-type-def type-id='7a4af486' size-in-bits='64' id='bd993e20'/>
    <pointer-type-def type-id='187415b8' size-in-bits='64' id='e7866e62'/>
    <pointer-type-def type-id='95ce2a05' size-in-bits='64' id='9c3aef59'/>
    <pointer-type-def type-id='5165f2d1' size-in-bits='64' id='2de2c8d5'/>
    <pointer-type-def type-id='dc9a3ac9' size-in-bits='64' id='56d38e4d'/>
    <pointer-type-def type-id='7b6cbc8c' size-in-bits='64' id='2f1c32ee'/>
    <pointer-type-def type-id='eb9b49e4' size-in-bits='64' id='90b59ed6'/>
    <pointer-type-def type-id='f7eb5100' size-in-bits='64' id='4791fbfa'/>
    <pointer-type-def type-id='aa42a3c6' size-in-bits='64' id='6f9207e0'/>
    <pointer-type-def type-id='55d1631e' size-in-bits='64' id='2d7db540'/>
    <pointer-type-def type-id='e4cc74cf' size-in-bits='64' id='cff6f2b3'/>
    <pointer-type-def type-id='aff80ffb' size-in-bits='64' id='5dd28e2f'/>
    <pointer-type-def type-id='e45ee250' size-in-bits='64' id='7b99018a'/>
    <pointer-type-def type-id='2fec384c' size-in-bits='64' id='ffd32186'/>
    <pointer-type-def type-id='21e13233' size-in-bits='64' id='fd8f6cbf'/>
    <pointer-type-def type-id='9dca6284' size-in-bits='64' id='3fc05746'/>
    <pointer-type-def type-id='968a269d' size-in-bits='64' id='6b33a8a9'/>
    <pointer-type-def type-id='0741ccdc' size-in-bits='64' id='680fd99e'/>
    <pointer-type-def type-id='40ebb606' size-in-bits='64' id='013f1e80'/>
    <pointer-type-def type-id='1b1bd431' size-in-bits='64' id='fd87f0f5'/>
    <pointer-type-def type-id='cfe365f1' size-in-bits='64' id='d2da652d'/>
    <pointer-type-def type-id='6ec1ca3a' size-in-bits='64' id='e2156834'/>
    <pointer-type-def type-id='da2239fe' size-in-bits='64' id='95d38d90'/>
    <pointer-type-def type-id='d43e9058' size-in-bits='64' id='2c5ca6b2'/>
    <pointer-type-def type-id='da2239ff' size-in-bits='64' id='95d38d91'/>
    <pointer-type-def type-id='6b0aae7f' size-in-bits='64' id='7c74ae2b'/>
    <pointer-type-def type-id='23a79b65' size-in-bits='64' id='44baf281'/>
    <pointer-type-def type-id='833ac429' size-in-bits='64' id='05dc4f6d'/>
    <pointer-type-def type-id='4da2b910' size-in-bits='64' id='be130592'/>
    <pointer-type-def type-id='6da92610' size-in-bits='64' id='702291fa'/>
    <pointer-type-def type-id='b83b5ed7' size-in-bits='64' id='539db34b'/>
    <pointer-type-def type-id='257f1a30' size-in-bits='64' id='1ead66ba'/>
    <pointer-type-def type-id='6c4efcbb' size-in-bits='64' id='0ef3b3c7'/>
    <pointer-type-def type-id='a3245493' size-in-bits='64' id='9508558f'/>
    <pointer-type-def type-id='d8d774e9' size-in-bits='64' id='777c633d'/>
    <pointer-type-def type-id='78896a6a' size-in-bits='64' id='5d05fbf4'/>
    <pointer-type-def type-id='d7ba18f5' size-in-bits='64' id='2ee3b7c9'/>
    <pointer-type-def type-id='64118403' size-in-bits='64' id='b54d6bdf'/>
    <pointer-type-def type-id='0706368b' size-in-bits='64' id='aa955b67'/>
    <pointer-type-def type-id='0bc091f7' size-in-bits='64' id='a8afd04b'/>
    <pointer-type-def type-id='a986395e' size-in-bits='64' id='722ca3c0'/>
    <pointer-type-def type-id='a21ea19f' size-in-bits='64' id='0defbbab'/>
    <pointer-type-def type-id='72d02650' size-in-bits='64' id='242f2c7a'/>
    <pointer-type-def type-id='b032ad25' size-in-bits='64' id='a0067b39'/>
    <pointer-type-def type-id='613095b3' size-in-bits='64' id='7b05be0f'/>
    <pointer-type-def type-id='acaf6205' size-in-bits='64' id='4be2ecf9'/>
    <pointer-type-def type-id='5dfcf2a0' size-in-bits='64' id='5f0b0122'/>
    <pointer-type-def type-id='c43fba7c' size-in-bits='64' id='857f8056'/>
    <pointer-type-def type-id='e1013bc1' size-in-bits='64' id='ce57ab65'/>
    <pointer-type-def type-id='50164c50' size-in-bits='64' id='2ef658ea'/>
    <pointer-type-def type-id='f6ba3053' size-in-bits='64' id='9c9cfbdf'/>
    <pointer-type-def type-id='621ce8d7' size-in-bits='64' id='3f3f89e3'/>
    <pointer-type-def type-id='0948186d' size-in-bits='64' id='7e57dca1'/>
    <pointer-type-def type-id='de52c63d' size-in-bits='64' id='4d6a4059'/>
    <pointer-type-def type-id='f6606744' size-in-bits='64' id='6b95b846'/>
    <pointer-type-def type-id='3327288a' size-in-bits='64' id='d5d33edc'/>
    <pointer-type-def type-id='9aa73122' size-in-bits='64' id='05173a4c'/>
    <pointer-type-def type-id='2828a9cb' size-in-bits='64' id='5cda17ff'/>
    <pointer-type-def type-id='c909e7d8' size-in-bits='64' id='792b969a'/>
    <pointer-type-def type-id='be892631' size-in-bits='64' id='3a834245'/>
    <pointer-type-def type-id='65393a5b' size-in-bits='64' id='71da1f0f'/>
    <pointer-type-def type-id='4c99f8b0' size-in-bits='64' id='a1c2236a'/>
    <pointer-type-def type-id='fc1d346e' size-in-bits='64' id='d53b1570'/>
    <pointer-type-def type-id='24e9f46b' size-in-bits='64' id='986da5b7'/>
    <pointer-type-def type-id='bc73f800' size-in-bits='64' id='6835ffda'/>
    <pointer-type-def type-id='13fe046d' size-in-bits='64' id='c67d6d01'/>
    <pointer-type-def type-id='9debccba' size-in-bits='64' id='5dad6a84'/>
    <pointer-type-def type-id='3e650d07' size-in-bits='64' id='790b2803'/>
    <pointer-type-def type-id='2fcbbd56' size-in-bits='64' id='41c8abe0'/>
    <pointer-type-def type-id='8a0151a1' size-in-bits='64' id='4fcd5d55'/>
    <pointer-type-def type-id='cf839236' size-in-bits='64' id='4b113018'/>
    <pointer-type-def type-id='a4f1b0f4' size-in-bits='64' id='a3b6b1a6'/>
    <pointer-type-def type-id='78c71d52' size-in-bits='64' id='c89a74dc'/>
    <pointer-type-def type-id='ecbf5100' size-in-bits='64' id='00d136fa'/>
    <pointer-type-def type-id='78c71d53' size-in-bits='64' id='c89a74dd'/>
    <pointer-type-def type-id='8fdf22ed' size-in-bits='64' id='449dcae1'/>
    <pointer-type-def type-id='36eb7ef0' size-in-bits='64' id='6200e56a'/>
    <pointer-type-def type-id='3b89c97c' size-in-bits='64' id='67587d3e'/>
    <pointer-type-def type-id='cce2adba' size-in-bits='64' id='40a547f4'/>
    <pointer-type-def type-id='6ab48496' size-in-bits='64' id='7ff32ef0'/>
    <pointer-type-def type-id='79440b9d' size-in-bits='64' id='7d2dcb21'/>
    <pointer-type-def type-id='17a749ce' size-in-bits='64' id='2b1fe7a8'/>
    <pointer-type-def type-id='9fdec8e9' size-in-bits='64' id='4d703485'/>
    <pointer-type-def type-id='cb34346a' size-in-bits='64' id='6c8c8884'/>
    <pointer-type-def type-id='5347a4df' size-in-bits='64' id='2e8ae893'/>
    <pointer-type-def type-id='7bc6b3e7' size-in-bits='64' id='71d63633'/>
    <pointer-type-def type-id='4419f131' size-in-bits='64' id='823dd215'/>
    <pointer-type-def type-id='5aca62f1' size-in-bits='64' id='d0e2f955'/>
    <pointer-type-def type-id='1ce73f8c' size-in-bits='64' id='77b084d6'/>
    <pointer-type-def type-id='1cd767b7' size-in-bits='64' id='de1bcb33'/>
    <pointer-type-def type-id='2b5abcd9' size-in-bits='64' id='cc970915'/>
    <pointer-type-def type-id='8599871b' size-in-bits='64' id='24e35f2f'/>
    <pointer-type-def type-id='eae05e4b' size-in-bits='64' id='0fe0bbf7'/>
    <pointer-type-def type-id='9bc7dbec' size-in-bits='64' id='c4b21d2e'/>
    <pointer-type-def type-id='facef4b0' size-in-bits='64' id='7299fbe2'/>
    <pointer-type-def type-id='4507426a' size-in-bits='64' id='4eb5da2c'/>
    <pointer-type-def type-id='06137263' size-in-bits='64' id='f3c018bf'/>
    <pointer-type-def type-id='f157e771' size-in-bits='64' id='14f0dcad'/>
    <pointer-type-def type-id='a6ac9b29' size-in-bits='64' id='caeb317d'/>
    <pointer-type-def type-id='f4c1b81d' size-in-bits='64' id='67b41991'/>
    <pointer-type-def type-id='3368f229' size-in-bits='64' id='131ace25'/>
    <pointer-type-def type-id='08833fb7' size-in-bits='64' id='c373240b'/>
    <pointer-type-def type-id='88a3c6ff' size-in-bits='64' id='d2ad3803'/>
    <pointer-type-def type-id='eaacbedb' size-in-bits='64' id='ac43aa0f'/>
    <pointer-type-def type-id='d2a08224' size-in-bits='64' id='757eceee'/>
    <pointer-type-def type-id='50b8f19f' size-in-bits='64' id='61d49653'/>
    <pointer-type-def type-id='d949ea8d' size-in-bits='64' id='87254c29'/>
    <pointer-type-def type-id='7b455c95' size-in-bits='64' id='2b0ca4e9'/>
    <pointer-type-def type-id='05234204' size-in-bits='64' id='e2171cd6'/>
    <pointer-type-def type-id='945b8751' size-in-bits='64' id='c08bee45'/>
    <pointer-type-def type-id='3a399708' size-in-bits='64' id='6db146a2'/>
    <pointer-type-def type-id='dcf375cd' size-in-bits='64' id='d2d77321'/>
    <pointer-type-def type-id='215118de' size-in-bits='64' id='b7a27db8'/>
    <pointer-type-def type-id='e4b962fe' size-in-bits='64' id='7fc4aca0'/>
    <pointer-type-def type-id='123d178a' size-in-bits='64' id='858a0634'/>
    <pointer-type-def type-id='b2d688a6' size-in-bits='64' id='db27c858'/>
    <pointer-type-def type-id='c046fb32' size-in-bits='64' id='980cac3c'/>
    <pointer-type-def type-id='d1cf9b27' size-in-bits='64' id='2d41cb1b'/>
    <pointer-type-def type-id='725b0f98' size-in-bits='64' id='8d50eb72'/>
    <pointer-type-def type-id='02996e56' size-in-bits='64' id='f4ae9ab8'/>
    <pointer-type-def type-id='1ffacbc2' size-in-bits='64' id='efd91524'/>
    <pointer-type-def type-id='664d385a' size-in-bits='64' id='f9b94864'/>
    <pointer-type-def type-id='af67e954' size-in-bits='64' id='19d76b1e'/>
    <pointer-type-def type-id='95e2522c' size-in-bits='64' id='bb0f0dfe'/>
    <pointer-type-def type-id='657f5500' size-in-bits='64' id='55a686a7'/>
    <pointer-type-def type-id='55a686a7' size-in-bits='64' id='6225cff7'/>
    <pointer-type-def type-id='0d1dbe44' size-in-bits='64' id='3f60e8a1'/>
    <pointer-type-def type-id='3f60e8a1' size-in-bits='64' id='508e12d1'/>
    <pointer-type-def type-id='7b4c1f00' size-in-bits='64' id='706f3d86'/>
    <pointer-type-def type-id='0ec76c72' size-in-bits='64' id='34341a39'/>
    <pointer-type-def type-id='265ac147' size-in-bits='64' id='0aa773ff'/>
    <pointer-type-def type-id='147ecf3d' size-in-bits='64' id='6a464c2e'/>
    <pointer-type-def type-id='134a3013' size-in-bits='64' id='15bddb06'/>
    <pointer-type-def type-id='7cf7e3ce' size-in-bits='64' id='4f341685'/>
    <pointer-type-def type-id='512b6776' size-in-bits='64' id='f62286a7'/>
    <pointer-type-def type-id='1faf6139' size-in-bits='64' id='a3eb0831'/>
    <pointer-type-def type-id='540a3371' size-in-bits='64' id='39345258'/>
    <pointer-type-def type-id='0b40e4d1' size-in-bits='64' id='d9366ec4'/>
    <pointer-type-def type-id='4420229f' size-in-bits='64' id='d0a3ef34'/>
    <pointer-type-def type-id='ee206aad' size-in-bits='64' id='36337492'/>
    <pointer-type-def type-id='98b09534' size-in-bits='64' id='e91f5d72'/>
    <pointer-type-def type-id='63f70e62' size-in-bits='64' id='1287da95'/>
    <pointer-type-def type-id='3de05556' size-in-bits='64' id='f65de9db'/>
    <pointer-type-def type-id='8256b945' size-in-bits='64' id='0f377235'/>
    <pointer-type-def type-id='46e63205' size-in-bits='64' id='76a6973c'/>
    <pointer-type-def type-id='ad5927f7' size-in-bits='64' id='20f669ac'/>
    <pointer-type-def type-id='667dbb11' size-in-bits='64' id='1fefe4c0'/>
    <pointer-type-def type-id='b6900e14' size-in-bits='64' id='c493c4e2'/>
    <pointer-type-def type-id='ad4714fb' size-in-bits='64' id='9707a034'/>
    <pointer-type-def type-id='8dcf63e9' size-in-bits='64' id='38b9ee01'/>
    <pointer-type-def type-id='33de3c13' size-in-bits='64' id='bcb88aa4'/>
    <pointer-type-def type-id='aec96a56' size-in-bits='64' id='846c9107'/>
    <pointer-type-def type-id='3e23754a' size-in-bits='64' id='721843a1'/>
    <pointer-type-def type-id='ac3884ea' size-in-bits='64' id='4ecbf671'/>
    <pointer-type-def type-id='c034816a' size-in-bits='64' id='568022c8'/>
    <pointer-type-def type-id='e440dd79' size-in-bits='64' id='b3732de4'/>
    <pointer-type-def type-id='ada20218' size-in-bits='64' id='da79eb73'/>
    <pointer-type-def type-id='2e5fb3a0' size-in-bits='64' id='ae4c9ac5'/>
    <pointer-type-def type-id='6e5fa9b1' size-in-bits='64' id='fc540b08'/>
    <pointer-type-def type-id='c6928043' size-in-bits='64' id='ab6f8068'/>
    <pointer-type-def type-id='eafc6895' size-in-bits='64' id='35e31d70'/>
    <pointer-type-def type-id='f5a0ddf5' size-in-bits='64' id='64f8e3fe'/>
    <pointer-type-def type-id='542121ff' size-in-bits='64' id='34d482cc'/>
    <pointer-type-def type-id='436d98c2' size-in-bits='64' id='11c4242d'/>
    <pointer-type-def type-id='3c6d727f' size-in-bits='64' id='dac45b6e'/>
    <pointer-type-def type-id='dac45b6e' size-in-bits='64' id='a71bac0c'/>
    <pointer-type-def type-id='c62f7c76' size-in-bits='64' id='59f1ad43'/>
    <pointer-type-def type-id='c22f762a' size-in-bits='64' id='61c01d0f'/>
    <pointer-type-def type-id='28be03c8' size-in-bits='64' id='5d49f825'/>
    <pointer-type-def type-id='45dbb8af' size-in-bits='64' id='908913a7'/>
    <pointer-type-def type-id='3d30d81d' size-in-bits='64' id='75b8f0a6'/>
    <pointer-type-def type-id='013867b3' size-in-bits='64' id='74b683ae'/>
    <pointer-type-def type-id='74b683ae' size-in-bits='64' id='3f5108cc'/>
    <pointer-type-def type-id='d663d740' size-in-bits='64' id='b6d7cd23'/>
    <pointer-type-def type-id='5ecccfbd' size-in-bits='64' id='0349b1dd'/>
    <pointer-type-def type-id='36d5f2a5' size-in-bits='64' id='67e94084'/>
    <pointer-type-def type-id='efde7f2b' size-in-bits='64' id='b667abe8'/>
    <pointer-type-def type-id='a97cfa82' size-in-bits='64' id='d3ae5160'/>
    <pointer-type-def type-id='d307dcba' size-in-bits='64' id='f4a856bb'/>
    <pointer-type-def type-id='89d3507a' size-in-bits='64' id='db4fda9b'/>
    <pointer-type-def type-id='b892ec87' size-in-bits='64' id='d49c6bd4'/>
    <pointer-type-def type-id='d49c6bd4' size-in-bits='64' id='b03e00da'/>
    <pointer-type-def type-id='8364f71e' size-in-bits='64' id='c766fbdd'/>
    <pointer-type-def type-id='724713b8' size-in-bits='64' id='f88b76ce'/>
    <pointer-type-def type-id='d84b4086' size-in-bits='64' id='7ed98371'/>
    <pointer-type-def type-id='327b44b2' size-in-bits='64' id='f7f7391f'/>
    <pointer-type-def type-id='5ae05129' size-in-bits='64' id='94d0d371'/>
    <pointer-type-def type-id='1dea8101' size-in-bits='64' id='ff68a298'/>
    <pointer-type-def type-id='ce0ad68c' size-in-bits='64' id='13ea6b2f'/>
    <pointer-type-def type-id='13ea6b2f' size-in-bits='64' id='5f0678df'/>
    <pointer-type-def type-id='b0dcf2af' size-in-bits='64' id='c6245b74'/>
    <pointer-type-def type-id='9e825dff' size-in-bits='64' id='7b271e96'/>
    <pointer-type-def type-id='2ef4ef14' size-in-bits='64' id='673fbbd9'/>
    <pointer-type-def type-id='6ad7d065' size-in-bits='64' id='393c086c'/>
    <pointer-type-def type-id='fa931ec0' size-in-bits='64' id='c380b387'/>
    <pointer-type-def type-id='7b3a4496' size-in-bits='64' id='b97374bd'/>
    <pointer-type-def type-id='67e0eee8' size-in-bits='64' id='8cf6f7a7'/>
    <pointer-type-def type-id='dc27b031' size-in-bits='64' id='76b14332'/>
    <pointer-type-def type-id='76b14332' size-in-bits='64' id='f10c9ec8'/>
    <pointer-type-def type-id='f2cac15e' size-in-bits='64' id='b06d05e4'/>
    <pointer-type-def type-id='d5bda7f8' size-in-bits='64' id='7e4233dd'/>
    <pointer-type-def type-id='6d0862ac' size-in-bits='64' id='668672f9'/>
    <pointer-type-def type-id='8f92235e' size-in-bits='64' id='90421557'/>
    <pointer-type-def type-id='9c313c2d' size-in-bits='64' id='5d6479ae'/>
    <pointer-type-def type-id='02c678d5' size-in-bits='64' id='64ce48f9'/>
    <pointer-type-def type-id='9ed5888d' size-in-bits='64' id='11a1b2c9'/>
    <pointer-type-def type-id='2ea97d29' size-in-bits='64' id='caa804f3'/>
    <pointer-type-def type-id='f0981eed' size-in-bits='64' id='807869d3'/>
    <pointer-type-def type-id='d432c281' size-in-bits='64' id='2e0544dd'/>
    <pointer-type-def type-id='cff01d3e' size-in-bits='64' id='d241fa98'/>
    <pointer-type-def type-id='7f010694' size-in-bits='64' id='64b4cfbe'/>
    <pointer-type-def type-id='54df0ac7' size-in-bits='64' id='5f0c877b'/>
    <pointer-type-def type-id='a43c4e6c' size-in-bits='64' id='3e1778ae'/>
    <pointer-type-def type-id='bad1fb42' size-in-bits='64' id='ecf705fc'/>
    <pointer-type-def type-id='e69c1394' size-in-bits='64' id='4a84e7de'/>
    <pointer-type-def type-id='48d462ca' size-in-bits='64' id='775ec6e4'/>
    <pointer-type-def type-id='3d058074' size-in-bits='64' id='bcff5476'/>
    <pointer-type-def type-id='f013abb4' size-in-bits='64' id='7d4bb686'/>
    <pointer-type-def type-id='4afb0b17' size-in-bits='64' id='8f7efaab'/>
    <pointer-type-def type-id='e624366a' size-in-bits='64' id='8c221b44'/>
    <pointer-type-def type-id='a0b9d239' size-in-bits='64' id='3bd0872d'/>
    <pointer-type-def type-id='b4a68dc5' size-in-bits='64' id='378c6d49'/>
    <pointer-type-def type-id='f134c4e7' size-in-bits='64' id='462b638b'/>
    <pointer-type-def type-id='cacd529d' size-in-bits='64' id='d9871371'/>
    <pointer-type-def type-id='66632a04' size-in-bits='64' id='d3ef0c16'/>
    <pointer-type-def type-id='b06030ce' size-in-bits='64' id='42fe3e38'/>
    <pointer-type-def type-id='0ba09439' size-in-bits='64' id='067d9335'/>
    <pointer-type-def type-id='f710e4c0' size-in-bits='64' id='2bf3fe82'/>
    <pointer-type-def type-id='42087d4c' size-in-bits='64' id='40c58bce'/>
    <pointer-type-def type-id='a26bda70' size-in-bits='64' id='4c496a4a'/>
    <pointer-type-def type-id='12a98b29' size-in-bits='64' id='aaa8e2a5'/>
    <pointer-type-def type-id='fd8fd0eb' size-in-bits='64' id='a02b9ec7'/>
    <pointer-type-def type-id='62483937' size-in-bits='64' id='05dafe93'/>
    <pointer-type-def type-id='b873645b' size-in-bits='64' id='73ca988f'/>
    <pointer-type-def type-id='9fac0280' size-in-bits='64' id='154ce59a'/>
    <pointer-type-def type-id='38ce8a42' size-in-bits='64' id='84eb1c5c'/>
    <pointer-type-def type-id='0bdf697d' size-in-bits='64' id='86619b01'/>
    <pointer-type-def type-id='a94a4366' size-in-bits='64' id='b082d260'/>
    <pointer-type-def type-id='35a05b5f' size-in-bits='64' id='d1d9e433'/>
    <pointer-type-def type-id='f4f5cf82' size-in-bits='64' id='7a5e6854'/>
    <pointer-type-def type-id='e8dfd582' size-in-bits='64' id='9dcbe464'/>
    <pointer-type-def type-id='79374a43' size-in-bits='64' id='9e8f2b37'/>
    <pointer-type-def type-id='eeb35ec2' size-in-bits='64' id='d534c144'/>
    <pointer-type-def type-id='0bfcd0e0' size-in-bits='64' id='c3f84a5a'/>
    <pointer-type-def type-id='1dfb6066' size-in-bits='64' id='9f903458'/>
    <pointer-type-def type-id='af69fe52' size-in-bits='64' id='1accf96c'/>
    <pointer-type-def type-id='fd6d53ab' size-in-bits='64' id='60753437'/>
    <pointer-type-def type-id='e36db47c' size-in-bits='64' id='c69527be'/>
    <pointer-type-def type-id='c5c76c9c' size-in-bits='64' id='b7f9d8e6'/>
    <pointer-type-def type-id='90534c28' size-in-bits='64' id='5876102a'/>
    <pointer-type-def type-id='8fe1ce7a' size-in-bits='64' id='9b960634'/>
    <pointer-type-def type-id='5ba16732' size-in-bits='64' id='0e74b2b4'/>
    <pointer-type-def type-id='69a47a25' size-in-bits='64' id='cc3af1f9'/>
    <pointer-type-def type-id='ec3f7da4' size-in-bits='64' id='dd232f6e'/>
    <pointer-type-def type-id='2de69c06' size-in-bits='64' id='b6b1a5c0'/>
    <pointer-type-def type-id='e39045f6' size-in-bits='64' id='f3f81ff0'/>
    <pointer-type-def type-id='9dc4860c' size-in-bits='64' id='e41b2f56'/>
    <pointer-type-def type-id='390cad58' size-in-bits='64' id='0ef8a3aa'/>
    <pointer-type-def type-id='609191f2' size-in-bits='64' id='76794904'/>
    <pointer-type-def type-id='65c9a2a8' size-in-bits='64' id='1f6ac5aa'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <pointer-type-def type-id='0cc78661' size-in-bits='64' id='6bd9b95d'/>
    <pointer-type-def type-id='696fd3b0' size-in-bits='64' id='b3d6475a'/>
    <pointer-type-def type-id='eaa32e2f' size-in-bits='64' id='63e171df'/>
    <class-decl name='_IO_codecvt' is-struct='yes' visibility='default' is-declaration-only='yes' id='a4036571'/>
    <class-decl name='_IO_marker' is-struct='yes' visibility='default' is-declaration-only='yes' id='010ae0b9'/>
    <class-decl name='_IO_wide_data' is-struct='yes' visibility='default' is-declaration-only='yes' id='79bd3751'/>
    <class-decl name='ucp_address' is-struct='yes' visibility='default' is-declaration-only='yes' id='2b4d8164'/>
    <class-decl name='ucp_config' is-struct='yes' visibility='default' is-declaration-only='yes' id='8082cf42'/>
    <class-decl name='ucp_conn_request' is-struct='yes' visibility='default' is-declaration-only='yes' id='7b4c1f00'/>
    <class-decl name='ucp_context' is-struct='yes' visibility='default' is-declaration-only='yes' id='265ac147'/>
    <class-decl name='ucp_ep' is-struct='yes' visibility='default' is-declaration-only='yes' id='1faf6139'/>
    <class-decl name='ucp_listener' is-struct='yes' visibility='default' is-declaration-only='yes' id='98b09534'/>
    <class-decl name='ucp_mem' is-struct='yes' visibility='default' is-declaration-only='yes' id='8256b945'/>
    <class-decl name='ucp_recv_desc' is-struct='yes' visibility='default' is-declaration-only='yes' id='b6900e14'/>
    <class-decl name='ucp_rkey' is-struct='yes' visibility='default' is-declaration-only='yes' id='8dcf63e9'/>
    <class-decl name='ucp_worker' is-struct='yes' visibility='default' is-declaration-only='yes' id='c034816a'/>
    <class-decl name='ucs_async_context' is-struct='yes' visibility='default' is-declaration-only='yes' id='e9f37661'/>
    <class-decl name='ucs_callbackq_priv' is-struct='yes' visibility='default' is-declaration-only='yes' id='d3824481'/>
    <class-decl name='ucs_stats_node' is-struct='yes' visibility='default' is-declaration-only='yes' id='f1bf59cb'/>
    <class-decl name='uct_cm' is-struct='yes' visibility='default' is-declaration-only='yes' id='5dc6bdfc'/>
    <class-decl name='uct_cm_config' is-struct='yes' visibility='default' is-declaration-only='yes' id='b34774cb'/>
    <class-decl name='uct_component' is-struct='yes' visibility='default' is-declaration-only='yes' id='45dbb8af'/>
    <class-decl name='uct_device_addr' is-struct='yes' visibility='default' is-declaration-only='yes' id='2f3e2108'/>
    <class-decl name='uct_ep_addr' is-struct='yes' visibility='default' is-declaration-only='yes' id='cf95e365'/>
    <class-decl name='uct_iface_addr' is-struct='yes' visibility='default' is-declaration-only='yes' id='429e59c0'/>
    <class-decl name='uct_iface_config' is-struct='yes' visibility='default' is-declaration-only='yes' id='073e3085'/>
    <class-decl name='uct_md' is-struct='yes' visibility='default' is-declaration-only='yes' id='5ae05129'/>
    <class-decl name='uct_md_config' is-struct='yes' visibility='default' is-declaration-only='yes' id='5770a26c'/>
    <type-decl name='void' id='48b5725f'/>
    <var-decl name='abi_ucp_am_data_release' type-id='d9871371' mangled-name='abi_ucp_am_data_release' visibility='default' elf-symbol-id='abi_ucp_am_data_release'/>
    <var-decl name='abi_ucp_am_recv_data_nbx' type-id='2de2c8d5' mangled-name='abi_ucp_am_recv_data_nbx' visibility='default' elf-symbol-id='abi_ucp_am_recv_data_nbx'/>
    <var-decl name='abi_ucp_am_send_nb' type-id='c57b03a7' mangled-name='abi_ucp_am_send_nb' visibility='default' elf-symbol-id='abi_ucp_am_send_nb'/>
    <var-decl name='abi_ucp_am_send_nbx' type-id='e4bb89d8' mangled-name='abi_ucp_am_send_nbx' visibility='default' elf-symbol-id='abi_ucp_am_send_nbx'/>
    <var-decl name='abi_ucp_atomic_add32' type-id='95d38d90' mangled-name='abi_ucp_atomic_add32' visibility='default' elf-symbol-id='abi_ucp_atomic_add32'/>
    <var-decl name='abi_ucp_atomic_add64' type-id='95d38d91' mangled-name='abi_ucp_atomic_add64' visibility='default' elf-symbol-id='abi_ucp_atomic_add64'/>
    <var-decl name='abi_ucp_atomic_cswap32' type-id='e2156834' mangled-name='abi_ucp_atomic_cswap32' visibility='default' elf-symbol-id='abi_ucp_atomic_cswap32'/>
    <var-decl name='abi_ucp_atomic_cswap64' type-id='44baf281' mangled-name='abi_ucp_atomic_cswap64' visibility='default' elf-symbol-id='abi_ucp_atomic_cswap64'/>
    <var-decl name='abi_ucp_atomic_fadd32' type-id='2c5ca6b2' mangled-name='abi_ucp_atomic_fadd32' visibility='default' elf-symbol-id='abi_ucp_atomic_fadd32'/>
    <var-decl name='abi_ucp_atomic_fadd64' type-id='7c74ae2b' mangled-name='abi_ucp_atomic_fadd64' visibility='default' elf-symbol-id='abi_ucp_atomic_fadd64'/>
    <var-decl name='abi_ucp_atomic_fetch_nb' type-id='d8093404' mangled-name='abi_ucp_atomic_fetch_nb' visibility='default' elf-symbol-id='abi_ucp_atomic_fetch_nb'/>
    <var-decl name='abi_ucp_atomic_op_nbx' type-id='a339baec' mangled-name='abi_ucp_atomic_op_nbx' visibility='default' elf-symbol-id='abi_ucp_atomic_op_nbx'/>
    <var-decl name='abi_ucp_atomic_post' type-id='d2da652d' mangled-name='abi_ucp_atomic_post' visibility='default' elf-symbol-id='abi_ucp_atomic_post'/>
    <var-decl name='abi_ucp_atomic_swap32' type-id='2c5ca6b2' mangled-name='abi_ucp_atomic_swap32' visibility='default' elf-symbol-id='abi_ucp_atomic_swap32'/>
    <var-decl name='abi_ucp_atomic_swap64' type-id='7c74ae2b' mangled-name='abi_ucp_atomic_swap64' visibility='default' elf-symbol-id='abi_ucp_atomic_swap64'/>
    <var-decl name='abi_ucp_cleanup' type-id='3e1778ae' mangled-name='abi_ucp_cleanup' visibility='default' elf-symbol-id='abi_ucp_cleanup'/>
    <var-decl name='abi_ucp_config_modify' type-id='757eceee' mangled-name='abi_ucp_config_modify' visibility='default' elf-symbol-id='abi_ucp_config_modify'/>
    <var-decl name='abi_ucp_config_print' type-id='d241fa98' mangled-name='abi_ucp_config_print' visibility='default' elf-symbol-id='abi_ucp_config_print'/>
    <var-decl name='abi_ucp_config_read' type-id='2f1c32ee' mangled-name='abi_ucp_config_read' visibility='default' elf-symbol-id='abi_ucp_config_read'/>
    <var-decl name='abi_ucp_config_release' type-id='7a5e6854' mangled-name='abi_ucp_config_release' visibility='default' elf-symbol-id='abi_ucp_config_release'/>
    <var-decl name='abi_ucp_conn_request_query' type-id='cff6f2b3' mangled-name='abi_ucp_conn_request_query' visibility='default' elf-symbol-id='abi_ucp_conn_request_query'/>
    <var-decl name='abi_ucp_context_print_info' type-id='ecf705fc' mangled-name='abi_ucp_context_print_info' visibility='default' elf-symbol-id='abi_ucp_context_print_info'/>
    <var-decl name='abi_ucp_context_query' type-id='6b33a8a9' mangled-name='abi_ucp_context_query' visibility='default' elf-symbol-id='abi_ucp_context_query'/>
    <var-decl name='abi_ucp_disconnect_nb' type-id='3a1cc2d4' mangled-name='abi_ucp_disconnect_nb' visibility='default' elf-symbol-id='abi_ucp_disconnect_nb'/>
    <var-decl name='abi_ucp_dt_create_generic' type-id='90b59ed6' mangled-name='abi_ucp_dt_create_generic' visibility='default' elf-symbol-id='abi_ucp_dt_create_generic'/>
    <var-decl name='abi_ucp_dt_destroy' type-id='4a84e7de' mangled-name='abi_ucp_dt_destroy' visibility='default' elf-symbol-id='abi_ucp_dt_destroy'/>
    <var-decl name='abi_ucp_dt_query' type-id='680fd99e' mangled-name='abi_ucp_dt_query' visibility='default' elf-symbol-id='abi_ucp_dt_query'/>
    <var-decl name='abi_ucp_ep_close_nb' type-id='d384c88e' mangled-name='abi_ucp_ep_close_nb' visibility='default' elf-symbol-id='abi_ucp_ep_close_nb'/>
    <var-decl name='abi_ucp_ep_close_nbx' type-id='06cf11ee' mangled-name='abi_ucp_ep_close_nbx' visibility='default' elf-symbol-id='abi_ucp_ep_close_nbx'/>
    <var-decl name='abi_ucp_ep_create' type-id='aa955b67' mangled-name='abi_ucp_ep_create' visibility='default' elf-symbol-id='abi_ucp_ep_create'/>
    <var-decl name='abi_ucp_ep_destroy' type-id='775ec6e4' mangled-name='abi_ucp_ep_destroy' visibility='default' elf-symbol-id='abi_ucp_ep_destroy'/>
    <var-decl name='abi_ucp_ep_evaluate_perf' type-id='fd87f0f5' mangled-name='abi_ucp_ep_evaluate_perf' visibility='default' elf-symbol-id='abi_ucp_ep_evaluate_perf'/>
    <var-decl name='abi_ucp_ep_flush' type-id='013f1e80' mangled-name='abi_ucp_ep_flush' visibility='default' elf-symbol-id='abi_ucp_ep_flush'/>
    <var-decl name='abi_ucp_ep_flush_nb' type-id='79d4489f' mangled-name='abi_ucp_ep_flush_nb' visibility='default' elf-symbol-id='abi_ucp_ep_flush_nb'/>
    <var-decl name='abi_ucp_ep_flush_nbx' type-id='06cf11ee' mangled-name='abi_ucp_ep_flush_nbx' visibility='default' elf-symbol-id='abi_ucp_ep_flush_nbx'/>
    <var-decl name='abi_ucp_ep_modify_nb' type-id='91adc23f' mangled-name='abi_ucp_ep_modify_nb' visibility='default' elf-symbol-id='abi_ucp_ep_modify_nb'/>
    <var-decl name='abi_ucp_ep_print_info' type-id='bcff5476' mangled-name='abi_ucp_ep_print_info' visibility='default' elf-symbol-id='abi_ucp_ep_print_info'/>
    <var-decl name='abi_ucp_ep_query' type-id='05dc4f6d' mangled-name='abi_ucp_ep_query' visibility='default' elf-symbol-id='abi_ucp_ep_query'/>
    <var-decl name='abi_ucp_ep_rkey_unpack' type-id='539db34b' mangled-name='abi_ucp_ep_rkey_unpack' visibility='default' elf-symbol-id='abi_ucp_ep_rkey_unpack'/>
    <var-decl name='abi_ucp_get' type-id='702291fa' mangled-name='abi_ucp_get' visibility='default' elf-symbol-id='abi_ucp_get'/>
    <var-decl name='abi_ucp_get_nb' type-id='d9b5660f' mangled-name='abi_ucp_get_nb' visibility='default' elf-symbol-id='abi_ucp_get_nb'/>
    <var-decl name='abi_ucp_get_nbi' type-id='702291fa' mangled-name='abi_ucp_get_nbi' visibility='default' elf-symbol-id='abi_ucp_get_nbi'/>
    <var-decl name='abi_ucp_get_nbx' type-id='322e5370' mangled-name='abi_ucp_get_nbx' visibility='default' elf-symbol-id='abi_ucp_get_nbx'/>
    <var-decl name='abi_ucp_get_version' type-id='c69527be' mangled-name='abi_ucp_get_version' visibility='default' elf-symbol-id='abi_ucp_get_version'/>
    <var-decl name='abi_ucp_get_version_string' type-id='e5f872ed' mangled-name='abi_ucp_get_version_string' visibility='default' elf-symbol-id='abi_ucp_get_version_string'/>
    <var-decl name='abi_ucp_init_version' type-id='c08bee45' mangled-name='abi_ucp_init_version' visibility='default' elf-symbol-id='abi_ucp_init_version'/>
    <var-decl name='abi_ucp_lib_query' type-id='61d49653' mangled-name='abi_ucp_lib_query' visibility='default' elf-symbol-id='abi_ucp_lib_query'/>
    <var-decl name='abi_ucp_listener_create' type-id='a8afd04b' mangled-name='abi_ucp_listener_create' visibility='default' elf-symbol-id='abi_ucp_listener_create'/>
    <var-decl name='abi_ucp_listener_destroy' type-id='8f7efaab' mangled-name='abi_ucp_listener_destroy' visibility='default' elf-symbol-id='abi_ucp_listener_destroy'/>
    <var-decl name='abi_ucp_listener_query' type-id='0ef3b3c7' mangled-name='abi_ucp_listener_query' visibility='default' elf-symbol-id='abi_ucp_listener_query'/>
    <var-decl name='abi_ucp_listener_reject' type-id='1ead66ba' mangled-name='abi_ucp_listener_reject' visibility='default' elf-symbol-id='abi_ucp_listener_reject'/>
    <var-decl name='abi_ucp_mem_advise' type-id='fd8f6cbf' mangled-name='abi_ucp_mem_advise' visibility='default' elf-symbol-id='abi_ucp_mem_advise'/>
    <var-decl name='abi_ucp_mem_map' type-id='5dd28e2f' mangled-name='abi_ucp_mem_map' visibility='default' elf-symbol-id='abi_ucp_mem_map'/>
    <var-decl name='abi_ucp_mem_print_info' type-id='2e0544dd' mangled-name='abi_ucp_mem_print_info' visibility='default' elf-symbol-id='abi_ucp_mem_print_info'/>
    <var-decl name='abi_ucp_mem_query' type-id='777c633d' mangled-name='abi_ucp_mem_query' visibility='default' elf-symbol-id='abi_ucp_mem_query'/>
    <var-decl name='abi_ucp_mem_unmap' type-id='ffd32186' mangled-name='abi_ucp_mem_unmap' visibility='default' elf-symbol-id='abi_ucp_mem_unmap'/>
    <var-decl name='abi_ucp_memh_buffer_release' type-id='5876102a' mangled-name='abi_ucp_memh_buffer_release' visibility='default' elf-symbol-id='abi_ucp_memh_buffer_release'/>
    <var-decl name='abi_ucp_memh_pack' type-id='9508558f' mangled-name='abi_ucp_memh_pack' visibility='default' elf-symbol-id='abi_ucp_memh_pack'/>
    <var-decl name='abi_ucp_put' type-id='702291fa' mangled-name='abi_ucp_put' visibility='default' elf-symbol-id='abi_ucp_put'/>
    <var-decl name='abi_ucp_put_nb' type-id='d9b5660f' mangled-name='abi_ucp_put_nb' visibility='default' elf-symbol-id='abi_ucp_put_nb'/>
    <var-decl name='abi_ucp_put_nbi' type-id='702291fa' mangled-name='abi_ucp_put_nbi' visibility='default' elf-symbol-id='abi_ucp_put_nbi'/>
    <var-decl name='abi_ucp_put_nbx' type-id='322e5370' mangled-name='abi_ucp_put_nbx' visibility='default' elf-symbol-id='abi_ucp_put_nbx'/>
    <var-decl name='abi_ucp_request_alloc' type-id='6bd9b95d' mangled-name='abi_ucp_request_alloc' visibility='default' elf-symbol-id='abi_ucp_request_alloc'/>
    <var-decl name='abi_ucp_request_cancel' type-id='d9871371' mangled-name='abi_ucp_request_cancel' visibility='default' elf-symbol-id='abi_ucp_request_cancel'/>
    <var-decl name='abi_ucp_request_check_status' type-id='6db146a2' mangled-name='abi_ucp_request_check_status' visibility='default' elf-symbol-id='abi_ucp_request_check_status'/>
    <var-decl name='abi_ucp_request_free' type-id='b7f9d8e6' mangled-name='abi_ucp_request_free' visibility='default' elf-symbol-id='abi_ucp_request_free'/>
    <var-decl name='abi_ucp_request_is_completed' type-id='b9b212f5' mangled-name='abi_ucp_request_is_completed' visibility='default' elf-symbol-id='abi_ucp_request_is_completed'/>
    <var-decl name='abi_ucp_request_query' type-id='2d41cb1b' mangled-name='abi_ucp_request_query' visibility='default' elf-symbol-id='abi_ucp_request_query'/>
    <var-decl name='abi_ucp_request_release' type-id='b7f9d8e6' mangled-name='abi_ucp_request_release' visibility='default' elf-symbol-id='abi_ucp_request_release'/>
    <var-decl name='abi_ucp_request_test' type-id='8d50eb72' mangled-name='abi_ucp_request_test' visibility='default' elf-symbol-id='abi_ucp_request_test'/>
    <var-decl name='abi_ucp_rkey_buffer_release' type-id='b7f9d8e6' mangled-name='abi_ucp_rkey_buffer_release' visibility='default' elf-symbol-id='abi_ucp_rkey_buffer_release'/>
    <var-decl name='abi_ucp_rkey_compare' type-id='0defbbab' mangled-name='abi_ucp_rkey_compare' visibility='default' elf-symbol-id='abi_ucp_rkey_compare'/>
    <var-decl name='abi_ucp_rkey_destroy' type-id='8c221b44' mangled-name='abi_ucp_rkey_destroy' visibility='default' elf-symbol-id='abi_ucp_rkey_destroy'/>
    <var-decl name='abi_ucp_rkey_pack' type-id='3fc05746' mangled-name='abi_ucp_rkey_pack' visibility='default' elf-symbol-id='abi_ucp_rkey_pack'/>
    <var-decl name='abi_ucp_rkey_ptr' type-id='5d05fbf4' mangled-name='abi_ucp_rkey_ptr' visibility='default' elf-symbol-id='abi_ucp_rkey_ptr'/>
    <var-decl name='abi_ucp_stream_data_release' type-id='7d4bb686' mangled-name='abi_ucp_stream_data_release' visibility='default' elf-symbol-id='abi_ucp_stream_data_release'/>
    <var-decl name='abi_ucp_stream_recv_data_nb' type-id='dc7cdc9a' mangled-name='abi_ucp_stream_recv_data_nb' visibility='default' elf-symbol-id='abi_ucp_stream_recv_data_nb'/>
    <var-decl name='abi_ucp_stream_recv_nb' type-id='2267a29f' mangled-name='abi_ucp_stream_recv_nb' visibility='default' elf-symbol-id='abi_ucp_stream_recv_nb'/>
    <var-decl name='abi_ucp_stream_recv_nbx' type-id='531ecd3c' mangled-name='abi_ucp_stream_recv_nbx' visibility='default' elf-symbol-id='abi_ucp_stream_recv_nbx'/>
    <var-decl name='abi_ucp_stream_recv_request_test' type-id='858a0634' mangled-name='abi_ucp_stream_recv_request_test' visibility='default' elf-symbol-id='abi_ucp_stream_recv_request_test'/>
    <var-decl name='abi_ucp_stream_send_nb' type-id='8ed82195' mangled-name='abi_ucp_stream_send_nb' visibility='default' elf-symbol-id='abi_ucp_stream_send_nb'/>
    <var-decl name='abi_ucp_stream_send_nbx' type-id='f7f01fce' mangled-name='abi_ucp_stream_send_nbx' visibility='default' elf-symbol-id='abi_ucp_stream_send_nbx'/>
    <var-decl name='abi_ucp_stream_worker_poll' type-id='cee3a4e4' mangled-name='abi_ucp_stream_worker_poll' visibility='default' elf-symbol-id='abi_ucp_stream_worker_poll'/>
    <var-decl name='abi_ucp_tag_msg_recv_nb' type-id='763ce3bf' mangled-name='abi_ucp_tag_msg_recv_nb' visibility='default' elf-symbol-id='abi_ucp_tag_msg_recv_nb'/>
    <var-decl name='abi_ucp_tag_msg_recv_nbx' type-id='e7866e62' mangled-name='abi_ucp_tag_msg_recv_nbx' visibility='default' elf-symbol-id='abi_ucp_tag_msg_recv_nbx'/>
    <var-decl name='abi_ucp_tag_probe_nb' type-id='d5ea9d41' mangled-name='abi_ucp_tag_probe_nb' visibility='default' elf-symbol-id='abi_ucp_tag_probe_nb'/>
    <var-decl name='abi_ucp_tag_recv_nb' type-id='bd993e20' mangled-name='abi_ucp_tag_recv_nb' visibility='default' elf-symbol-id='abi_ucp_tag_recv_nb'/>
    <var-decl name='abi_ucp_tag_recv_nbr' type-id='4be2ecf9' mangled-name='abi_ucp_tag_recv_nbr' visibility='default' elf-symbol-id='abi_ucp_tag_recv_nbr'/>
    <var-decl name='abi_ucp_tag_recv_nbx' type-id='9c3aef59' mangled-name='abi_ucp_tag_recv_nbx' visibility='default' elf-symbol-id='abi_ucp_tag_recv_nbx'/>
    <var-decl name='abi_ucp_tag_recv_request_test' type-id='8d50eb72' mangled-name='abi_ucp_tag_recv_request_test' visibility='default' elf-symbol-id='abi_ucp_tag_recv_request_test'/>
    <var-decl name='abi_ucp_tag_send_nb' type-id='e18c3291' mangled-name='abi_ucp_tag_send_nb' visibility='default' elf-symbol-id='abi_ucp_tag_send_nb'/>
    <var-decl name='abi_ucp_tag_send_nbr' type-id='be130592' mangled-name='abi_ucp_tag_send_nbr' visibility='default' elf-symbol-id='abi_ucp_tag_send_nbr'/>
    <var-decl name='abi_ucp_tag_send_nbx' type-id='18366ca0' mangled-name='abi_ucp_tag_send_nbx' visibility='default' elf-symbol-id='abi_ucp_tag_send_nbx'/>
    <var-decl name='abi_ucp_tag_send_sync_nb' type-id='e18c3291' mangled-name='abi_ucp_tag_send_sync_nb' visibility='default' elf-symbol-id='abi_ucp_tag_send_sync_nb'/>
    <var-decl name='abi_ucp_tag_send_sync_nbx' type-id='18366ca0' mangled-name='abi_ucp_tag_send_sync_nbx' visibility='default' elf-symbol-id='abi_ucp_tag_send_sync_nbx'/>
    <var-decl name='abi_ucp_worker_address_query' type-id='ac43aa0f' mangled-name='abi_ucp_worker_address_query' visibility='default' elf-symbol-id='abi_ucp_worker_address_query'/>
    <var-decl name='abi_ucp_worker_arm' type-id='2ee3b7c9' mangled-name='abi_ucp_worker_arm' visibility='default' elf-symbol-id='abi_ucp_worker_arm'/>
    <var-decl name='abi_ucp_worker_create' type-id='7b99018a' mangled-name='abi_ucp_worker_create' visibility='default' elf-symbol-id='abi_ucp_worker_create'/>
    <var-decl name='abi_ucp_worker_destroy' type-id='3bd0872d' mangled-name='abi_ucp_worker_destroy' visibility='default' elf-symbol-id='abi_ucp_worker_destroy'/>
    <var-decl name='abi_ucp_worker_fence' type-id='2ee3b7c9' mangled-name='abi_ucp_worker_fence' visibility='default' elf-symbol-id='abi_ucp_worker_fence'/>
    <var-decl name='abi_ucp_worker_flush' type-id='2ee3b7c9' mangled-name='abi_ucp_worker_flush' visibility='default' elf-symbol-id='abi_ucp_worker_flush'/>
    <var-decl name='abi_ucp_worker_flush_nb' type-id='81ff16da' mangled-name='abi_ucp_worker_flush_nb' visibility='default' elf-symbol-id='abi_ucp_worker_flush_nb'/>
    <var-decl name='abi_ucp_worker_flush_nbx' type-id='bd3935eb' mangled-name='abi_ucp_worker_flush_nbx' visibility='default' elf-symbol-id='abi_ucp_worker_flush_nbx'/>
    <var-decl name='abi_ucp_worker_get_address' type-id='a0067b39' mangled-name='abi_ucp_worker_get_address' visibility='default' elf-symbol-id='abi_ucp_worker_get_address'/>
    <var-decl name='abi_ucp_worker_get_efd' type-id='722ca3c0' mangled-name='abi_ucp_worker_get_efd' visibility='default' elf-symbol-id='abi_ucp_worker_get_efd'/>
    <var-decl name='abi_ucp_worker_print_info' type-id='378c6d49' mangled-name='abi_ucp_worker_print_info' visibility='default' elf-symbol-id='abi_ucp_worker_print_info'/>
    <var-decl name='abi_ucp_worker_progress' type-id='64ce48f9' mangled-name='abi_ucp_worker_progress' visibility='default' elf-symbol-id='abi_ucp_worker_progress'/>
    <var-decl name='abi_ucp_worker_query' type-id='7b05be0f' mangled-name='abi_ucp_worker_query' visibility='default' elf-symbol-id='abi_ucp_worker_query'/>
    <var-decl name='abi_ucp_worker_release_address' type-id='462b638b' mangled-name='abi_ucp_worker_release_address' visibility='default' elf-symbol-id='abi_ucp_worker_release_address'/>
    <var-decl name='abi_ucp_worker_set_am_handler' type-id='242f2c7a' mangled-name='abi_ucp_worker_set_am_handler' visibility='default' elf-symbol-id='abi_ucp_worker_set_am_handler'/>
    <var-decl name='abi_ucp_worker_set_am_recv_handler' type-id='b54d6bdf' mangled-name='abi_ucp_worker_set_am_recv_handler' visibility='default' elf-symbol-id='abi_ucp_worker_set_am_recv_handler'/>
    <var-decl name='abi_ucp_worker_signal' type-id='2ee3b7c9' mangled-name='abi_ucp_worker_signal' visibility='default' elf-symbol-id='abi_ucp_worker_signal'/>
    <var-decl name='abi_ucp_worker_wait' type-id='2ee3b7c9' mangled-name='abi_ucp_worker_wait' visibility='default' elf-symbol-id='abi_ucp_worker_wait'/>
    <var-decl name='abi_ucp_worker_wait_mem' type-id='d9871371' mangled-name='abi_ucp_worker_wait_mem' visibility='default' elf-symbol-id='abi_ucp_worker_wait_mem'/>
    <var-decl name='abi_uct_cm_client_ep_conn_notify' type-id='05173a4c' mangled-name='abi_uct_cm_client_ep_conn_notify' visibility='default' elf-symbol-id='abi_uct_cm_client_ep_conn_notify'/>
    <var-decl name='abi_uct_cm_close' type-id='d3ef0c16' mangled-name='abi_uct_cm_close' visibility='default' elf-symbol-id='abi_uct_cm_close'/>
    <var-decl name='abi_uct_cm_config_read' type-id='ce57ab65' mangled-name='abi_uct_cm_config_read' visibility='default' elf-symbol-id='abi_uct_cm_config_read'/>
    <var-decl name='abi_uct_cm_open' type-id='7e57dca1' mangled-name='abi_uct_cm_open' visibility='default' elf-symbol-id='abi_uct_cm_open'/>
    <var-decl name='abi_uct_cm_query' type-id='857f8056' mangled-name='abi_uct_cm_query' visibility='default' elf-symbol-id='abi_uct_cm_query'/>
    <var-decl name='abi_uct_component_query' type-id='4d6a4059' mangled-name='abi_uct_component_query' visibility='default' elf-symbol-id='abi_uct_component_query'/>
    <var-decl name='abi_uct_config_get' type-id='d2d77321' mangled-name='abi_uct_config_get' visibility='default' elf-symbol-id='abi_uct_config_get'/>
    <var-decl name='abi_uct_config_modify' type-id='b7a27db8' mangled-name='abi_uct_config_modify' visibility='default' elf-symbol-id='abi_uct_config_modify'/>
    <var-decl name='abi_uct_config_release' type-id='b7f9d8e6' mangled-name='abi_uct_config_release' visibility='default' elf-symbol-id='abi_uct_config_release'/>
    <var-decl name='abi_uct_ep_check' type-id='6200e56a' mangled-name='abi_uct_ep_check' visibility='default' elf-symbol-id='abi_uct_ep_check'/>
    <var-decl name='abi_uct_ep_connect' type-id='792b969a' mangled-name='abi_uct_ep_connect' visibility='default' elf-symbol-id='abi_uct_ep_connect'/>
    <var-decl name='abi_uct_ep_connect_to_ep' type-id='5cda17ff' mangled-name='abi_uct_ep_connect_to_ep' visibility='default' elf-symbol-id='abi_uct_ep_connect_to_ep'/>
    <var-decl name='abi_uct_ep_create' type-id='6f9207e0' mangled-name='abi_uct_ep_create' visibility='default' elf-symbol-id='abi_uct_ep_create'/>
    <var-decl name='abi_uct_ep_destroy' type-id='42fe3e38' mangled-name='abi_uct_ep_destroy' visibility='default' elf-symbol-id='abi_uct_ep_destroy'/>
    <var-decl name='abi_uct_ep_disconnect' type-id='a3b6b1a6' mangled-name='abi_uct_ep_disconnect' visibility='default' elf-symbol-id='abi_uct_ep_disconnect'/>
    <var-decl name='abi_uct_ep_get_address' type-id='4fcd5d55' mangled-name='abi_uct_ep_get_address' visibility='default' elf-symbol-id='abi_uct_ep_get_address'/>
    <var-decl name='abi_uct_iface_accept' type-id='4d703485' mangled-name='abi_uct_iface_accept' visibility='default' elf-symbol-id='abi_uct_iface_accept'/>
    <var-decl name='abi_uct_iface_close' type-id='aaa8e2a5' mangled-name='abi_uct_iface_close' visibility='default' elf-symbol-id='abi_uct_iface_close'/>
    <var-decl name='abi_uct_iface_event_arm' type-id='de1bcb33' mangled-name='abi_uct_iface_event_arm' visibility='default' elf-symbol-id='abi_uct_iface_event_arm'/>
    <var-decl name='abi_uct_iface_event_fd_get' type-id='7ff32ef0' mangled-name='abi_uct_iface_event_fd_get' visibility='default' elf-symbol-id='abi_uct_iface_event_fd_get'/>
    <var-decl name='abi_uct_iface_get_address' type-id='823dd215' mangled-name='abi_uct_iface_get_address' visibility='default' elf-symbol-id='abi_uct_iface_get_address'/>
    <var-decl name='abi_uct_iface_get_device_address' type-id='71d63633' mangled-name='abi_uct_iface_get_device_address' visibility='default' elf-symbol-id='abi_uct_iface_get_device_address'/>
    <var-decl name='abi_uct_iface_is_reachable' type-id='6afb2c08' mangled-name='abi_uct_iface_is_reachable' visibility='default' elf-symbol-id='abi_uct_iface_is_reachable'/>
    <var-decl name='abi_uct_iface_mem_alloc' type-id='7d2dcb21' mangled-name='abi_uct_iface_mem_alloc' visibility='default' elf-symbol-id='abi_uct_iface_mem_alloc'/>
    <var-decl name='abi_uct_iface_mem_free' type-id='64b4cfbe' mangled-name='abi_uct_iface_mem_free' visibility='default' elf-symbol-id='abi_uct_iface_mem_free'/>
    <var-decl name='abi_uct_iface_open' type-id='14f0dcad' mangled-name='abi_uct_iface_open' visibility='default' elf-symbol-id='abi_uct_iface_open'/>
    <var-decl name='abi_uct_iface_query' type-id='d0e2f955' mangled-name='abi_uct_iface_query' visibility='default' elf-symbol-id='abi_uct_iface_query'/>
    <var-decl name='abi_uct_iface_reject' type-id='4d703485' mangled-name='abi_uct_iface_reject' visibility='default' elf-symbol-id='abi_uct_iface_reject'/>
    <var-decl name='abi_uct_iface_set_am_handler' type-id='2e8ae893' mangled-name='abi_uct_iface_set_am_handler' visibility='default' elf-symbol-id='abi_uct_iface_set_am_handler'/>
    <var-decl name='abi_uct_iface_set_am_tracer' type-id='2b1fe7a8' mangled-name='abi_uct_iface_set_am_tracer' visibility='default' elf-symbol-id='abi_uct_iface_set_am_tracer'/>
    <var-decl name='abi_uct_listener_create' type-id='5f0b0122' mangled-name='abi_uct_listener_create' visibility='default' elf-symbol-id='abi_uct_listener_create'/>
    <var-decl name='abi_uct_listener_destroy' type-id='73ca988f' mangled-name='abi_uct_listener_destroy' visibility='default' elf-symbol-id='abi_uct_listener_destroy'/>
    <var-decl name='abi_uct_listener_query' type-id='0fe0bbf7' mangled-name='abi_uct_listener_query' visibility='default' elf-symbol-id='abi_uct_listener_query'/>
    <var-decl name='abi_uct_listener_reject' type-id='24e35f2f' mangled-name='abi_uct_listener_reject' visibility='default' elf-symbol-id='abi_uct_listener_reject'/>
    <var-decl name='abi_uct_md_close' type-id='84eb1c5c' mangled-name='abi_uct_md_close' visibility='default' elf-symbol-id='abi_uct_md_close'/>
    <var-decl name='abi_uct_md_config_read' type-id='2ef658ea' mangled-name='abi_uct_md_config_read' visibility='default' elf-symbol-id='abi_uct_md_config_read'/>
    <var-decl name='abi_uct_md_detect_memory_type' type-id='131ace25' mangled-name='abi_uct_md_detect_memory_type' visibility='default' elf-symbol-id='abi_uct_md_detect_memory_type'/>
    <var-decl name='abi_uct_md_iface_config_read' type-id='c4b21d2e' mangled-name='abi_uct_md_iface_config_read' visibility='default' elf-symbol-id='abi_uct_md_iface_config_read'/>
    <var-decl name='abi_uct_md_is_sockaddr_accessible' type-id='458f3060' mangled-name='abi_uct_md_is_sockaddr_accessible' visibility='default' elf-symbol-id='abi_uct_md_is_sockaddr_accessible'/>
    <var-decl name='abi_uct_md_mem_advise' type-id='f3c018bf' mangled-name='abi_uct_md_mem_advise' visibility='default' elf-symbol-id='abi_uct_md_mem_advise'/>
    <var-decl name='abi_uct_md_mem_dereg' type-id='7299fbe2' mangled-name='abi_uct_md_mem_dereg' visibility='default' elf-symbol-id='abi_uct_md_mem_dereg'/>
    <var-decl name='abi_uct_md_mem_query' type-id='c373240b' mangled-name='abi_uct_md_mem_query' visibility='default' elf-symbol-id='abi_uct_md_mem_query'/>
    <var-decl name='abi_uct_md_mem_reg' type-id='d2ad3803' mangled-name='abi_uct_md_mem_reg' visibility='default' elf-symbol-id='abi_uct_md_mem_reg'/>
    <var-decl name='abi_uct_md_mkey_pack' type-id='4eb5da2c' mangled-name='abi_uct_md_mkey_pack' visibility='default' elf-symbol-id='abi_uct_md_mkey_pack'/>
    <var-decl name='abi_uct_md_open' type-id='9c9cfbdf' mangled-name='abi_uct_md_open' visibility='default' elf-symbol-id='abi_uct_md_open'/>
    <var-decl name='abi_uct_md_query' type-id='caeb317d' mangled-name='abi_uct_md_query' visibility='default' elf-symbol-id='abi_uct_md_query'/>
    <var-decl name='abi_uct_md_query_tl_resources' type-id='67b41991' mangled-name='abi_uct_md_query_tl_resources' visibility='default' elf-symbol-id='abi_uct_md_query_tl_resources'/>
    <var-decl name='abi_uct_mem_alloc' type-id='2d7db540' mangled-name='abi_uct_mem_alloc' visibility='default' elf-symbol-id='abi_uct_mem_alloc'/>
    <var-decl name='abi_uct_mem_free' type-id='4791fbfa' mangled-name='abi_uct_mem_free' visibility='default' elf-symbol-id='abi_uct_mem_free'/>
    <var-decl name='abi_uct_query_components' type-id='2b0ca4e9' mangled-name='abi_uct_query_components' visibility='default' elf-symbol-id='abi_uct_query_components'/>
    <var-decl name='abi_uct_release_component_list' type-id='9e8f2b37' mangled-name='abi_uct_release_component_list' visibility='default' elf-symbol-id='abi_uct_release_component_list'/>
    <var-decl name='abi_uct_release_tl_resource_list' type-id='60753437' mangled-name='abi_uct_release_tl_resource_list' visibility='default' elf-symbol-id='abi_uct_release_tl_resource_list'/>
    <var-decl name='abi_uct_rkey_ptr' type-id='6b95b846' mangled-name='abi_uct_rkey_ptr' visibility='default' elf-symbol-id='abi_uct_rkey_ptr'/>
    <var-decl name='abi_uct_rkey_release' type-id='3f3f89e3' mangled-name='abi_uct_rkey_release' visibility='default' elf-symbol-id='abi_uct_rkey_release'/>
    <var-decl name='abi_uct_rkey_unpack' type-id='d5d33edc' mangled-name='abi_uct_rkey_unpack' visibility='default' elf-symbol-id='abi_uct_rkey_unpack'/>
    <var-decl name='abi_uct_worker_create' type-id='87254c29' mangled-name='abi_uct_worker_create' visibility='default' elf-symbol-id='abi_uct_worker_create'/>
    <var-decl name='abi_uct_worker_destroy' type-id='86619b01' mangled-name='abi_uct_worker_destroy' visibility='default' elf-symbol-id='abi_uct_worker_destroy'/>
    <var-decl name='abi_uct_worker_progress_register_safe' type-id='b082d260' mangled-name='abi_uct_worker_progress_register_safe' visibility='default' elf-symbol-id='abi_uct_worker_progress_register_safe'/>
    <var-decl name='abi_uct_worker_progress_unregister_safe' type-id='d1d9e433' mangled-name='abi_uct_worker_progress_unregister_safe' visibility='default' elf-symbol-id='abi_uct_worker_progress_unregister_safe'/>
    <function-decl name='ucp_worker_set_am_recv_handler' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='13891e39'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_am_send_nbx' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_am_recv_data_nbx' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_am_data_release' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='ucp_request_is_completed' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='ucp_request_test' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='721843a1'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_request_release' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='ucp_request_alloc' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='ucp_worker_get_address' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='6225cff7'/>
      <parameter type-id='78c01427'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_worker_flush_nb' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9d81c908'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_worker_flush' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_ep_flush_nb' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9d81c908'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_ep_flush' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_ep_close_nb' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='f0981eed'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_disconnect_nb' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_ep_destroy' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='ucp_ep_modify_nb' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='97576ae6'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_tag_send_nb' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='512b6776'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='9d81c908'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_tag_send_nbr' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='512b6776'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_tag_send_sync_nb' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='512b6776'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='9d81c908'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_tag_recv_nb' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='512b6776'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='8afd7b21'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_tag_recv_nbr' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='512b6776'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_tag_msg_recv_nb' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='512b6776'/>
      <parameter type-id='ac2ba224'/>
      <parameter type-id='8afd7b21'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_worker_set_am_handler' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='149c6638'/>
      <parameter type-id='729791fc'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='8f92235e'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_am_send_nb' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='149c6638'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='512b6776'/>
      <parameter type-id='9d81c908'/>
      <parameter type-id='f0981eed'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_stream_send_nb' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='512b6776'/>
      <parameter type-id='9d81c908'/>
      <parameter type-id='f0981eed'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_stream_recv_nb' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='512b6776'/>
      <parameter type-id='c489840b'/>
      <parameter type-id='78c01427'/>
      <parameter type-id='f0981eed'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_rkey_pack' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='134a3013'/>
      <parameter type-id='667dbb11'/>
      <parameter type-id='63e171df'/>
      <parameter type-id='78c01427'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_rkey_buffer_release' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='ucp_put_nb' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='9d81c908'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_put_nbi' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_put' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_get_nb' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='9d81c908'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_get_nbi' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_get' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_atomic_post' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='d922b374'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_atomic_fetch_nb' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='96ba1398'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='9d81c908'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_atomic_add32' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_atomic_add64' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_atomic_fadd32' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='90421557'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_atomic_fadd64' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='5d6479ae'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_atomic_swap32' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='90421557'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_atomic_swap64' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='5d6479ae'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_atomic_cswap32' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='90421557'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_atomic_cswap64' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='5d6479ae'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_get_version' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='807869d3'/>
      <parameter type-id='807869d3'/>
      <parameter type-id='807869d3'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='ucp_get_version_string' visibility='default' binding='global' size-in-bits='64'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='ucp_lib_query' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='36337492'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_config_read' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='508e12d1'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_config_release' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='3f60e8a1'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='ucp_config_modify' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='3f60e8a1'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_config_print' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='ec1d3afa'/>
      <parameter type-id='822cd80b'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='75b66e4b'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='ucp_init_version' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='f0981eed'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='fdc7566e'/>
      <parameter type-id='ec1d3afa'/>
      <parameter type-id='15bddb06'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_cleanup' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='134a3013'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='ucp_context_query' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='134a3013'/>
      <parameter type-id='6a464c2e'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_context_print_info' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='134a3013'/>
      <parameter type-id='822cd80b'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='ucp_dt_create_generic' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='dcbe6cc7'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='f62286a7'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_dt_destroy' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='512b6776'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='ucp_dt_query' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='512b6776'/>
      <parameter type-id='4f341685'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_ep_create' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='97576ae6'/>
      <parameter type-id='d0a3ef34'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_ep_close_nbx' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_ep_flush_nbx' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_ep_query' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='39345258'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_ep_print_info' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='822cd80b'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='ucp_ep_evaluate_perf' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='138392b1'/>
      <parameter type-id='d9366ec4'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_listener_create' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='c756ae4b'/>
      <parameter type-id='f65de9db'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_listener_destroy' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='3de05556'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='ucp_listener_reject' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='3de05556'/>
      <parameter type-id='508413a6'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_listener_query' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='3de05556'/>
      <parameter type-id='1287da95'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_conn_request_query' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='508413a6'/>
      <parameter type-id='34341a39'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_request_check_status' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_request_cancel' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='ucp_request_free' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='ucp_request_query' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='9707a034'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_mem_map' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='134a3013'/>
      <parameter type-id='248ffc49'/>
      <parameter type-id='1fefe4c0'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_mem_unmap' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='134a3013'/>
      <parameter type-id='667dbb11'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_mem_query' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='667dbb11'/>
      <parameter type-id='20f669ac'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_mem_print_info' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='134a3013'/>
      <parameter type-id='822cd80b'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='ucp_mem_advise' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='134a3013'/>
      <parameter type-id='667dbb11'/>
      <parameter type-id='76a6973c'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_memh_pack' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='667dbb11'/>
      <parameter type-id='5d6d9e9c'/>
      <parameter type-id='63e171df'/>
      <parameter type-id='78c01427'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_memh_buffer_release' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='05291c65'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='ucp_ep_rkey_unpack' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='bcb88aa4'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_rkey_destroy' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='33de3c13'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='ucp_rkey_ptr' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='33de3c13'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='63e171df'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_rkey_compare' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='b49614ae'/>
      <parameter type-id='7292109c'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_put_nbx' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_get_nbx' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_atomic_op_nbx' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='2327fff9'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_stream_send_nbx' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_stream_recv_nbx' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='78c01427'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_stream_recv_request_test' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='78c01427'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_stream_recv_data_nb' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='78c01427'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_stream_data_release' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='ucp_stream_worker_poll' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='846c9107'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f0981eed'/>
      <return type-id='79a0948f'/>
    </function-decl>
    <function-decl name='ucp_tag_send_nbx' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_tag_send_sync_nbx' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_tag_recv_nbx' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_tag_recv_request_test' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='721843a1'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_tag_probe_nb' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='721843a1'/>
      <return type-id='ac2ba224'/>
    </function-decl>
    <function-decl name='ucp_tag_msg_recv_nbx' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='ac2ba224'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='ucp_worker_create' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='134a3013'/>
      <parameter type-id='53decc6d'/>
      <parameter type-id='ae4c9ac5'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_worker_destroy' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='ucp_worker_query' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='da79eb73'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_worker_release_address' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='55a686a7'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='ucp_worker_address_query' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='55a686a7'/>
      <parameter type-id='b3732de4'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_worker_print_info' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='822cd80b'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='ucp_worker_progress' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <return type-id='f0981eed'/>
    </function-decl>
    <function-decl name='ucp_worker_get_efd' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='7292109c'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_worker_arm' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_worker_wait' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_worker_wait_mem' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='ucp_worker_signal' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_worker_fence' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='ucp_worker_flush_nbx' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-decl>
    <function-decl name='uct_cm_config_read' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='013867b3'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='a71bac0c'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_cm_open' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='013867b3'/>
      <parameter type-id='6d0862ac'/>
      <parameter type-id='14d13a1f'/>
      <parameter type-id='59f1ad43'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_cm_close' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='c62f7c76'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='uct_cm_query' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='c62f7c76'/>
      <parameter type-id='11c4242d'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_listener_create' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='c62f7c76'/>
      <parameter type-id='baac96cf'/>
      <parameter type-id='6b2697b0'/>
      <parameter type-id='a6069c3f'/>
      <parameter type-id='f7f7391f'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_listener_destroy' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='327b44b2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='uct_listener_reject' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='327b44b2'/>
      <parameter type-id='52f7c70a'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_listener_query' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='327b44b2'/>
      <parameter type-id='7ed98371'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_ep_connect' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='46b08e0f'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_cm_client_ep_conn_notify' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='efde7f2b'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_ep_disconnect' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='f0981eed'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_ep_create' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='39fd36fa'/>
      <parameter type-id='b667abe8'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_ep_destroy' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='efde7f2b'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='uct_ep_get_address' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='67e94084'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_ep_connect_to_ep' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='f91a87ae'/>
      <parameter type-id='f656ed2d'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_ep_check' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='5d49f825'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_worker_create' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='fc540b08'/>
      <parameter type-id='c0247eb7'/>
      <parameter type-id='668672f9'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_worker_destroy' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='6d0862ac'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='uct_worker_progress_register_safe' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='6d0862ac'/>
      <parameter type-id='04e3e3d6'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='7e4233dd'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='uct_worker_progress_unregister_safe' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='6d0862ac'/>
      <parameter type-id='7e4233dd'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='uct_md_iface_config_read' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='b0dcf2af'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b03e00da'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_iface_open' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='b0dcf2af'/>
      <parameter type-id='6d0862ac'/>
      <parameter type-id='f8632873'/>
      <parameter type-id='fc4e7707'/>
      <parameter type-id='c766fbdd'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_iface_close' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='8364f71e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='uct_iface_query' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='db4fda9b'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_iface_get_device_address' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='b6d7cd23'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_iface_get_address' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='f4a856bb'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_iface_is_reachable' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='f91a87ae'/>
      <parameter type-id='1d2f2a80'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='uct_iface_mem_alloc' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='34d482cc'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_iface_mem_free' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='e3a63c5f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='uct_iface_set_am_handler' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='b96825af'/>
      <parameter type-id='d61b86d0'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='8f92235e'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_iface_set_am_tracer' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='5c07f682'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_iface_accept' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='52f7c70a'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_iface_reject' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='52f7c70a'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_iface_event_fd_get' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='7292109c'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_iface_event_arm' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='f0981eed'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_query_components' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='3f5108cc'/>
      <parameter type-id='807869d3'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_release_component_list' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='74b683ae'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='uct_component_query' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='013867b3'/>
      <parameter type-id='75b8f0a6'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_md_config_read' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='013867b3'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='5f0678df'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_config_release' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='uct_config_get' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='26a90f95'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_config_modify' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_md_open' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='013867b3'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='8957f9e2'/>
      <parameter type-id='c6245b74'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_md_close' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='b0dcf2af'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='uct_md_query' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='b0dcf2af'/>
      <parameter type-id='ff68a298'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_md_query_tl_resources' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='b0dcf2af'/>
      <parameter type-id='f10c9ec8'/>
      <parameter type-id='807869d3'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_release_tl_resource_list' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='76b14332'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='uct_md_is_sockaddr_accessible' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='b0dcf2af'/>
      <parameter type-id='a1a23a53'/>
      <parameter type-id='d5872066'/>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='uct_md_mem_reg' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='b0dcf2af'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='393c086c'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_md_mem_dereg' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='b0dcf2af'/>
      <parameter type-id='6ad7d065'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_md_mem_advise' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='b0dcf2af'/>
      <parameter type-id='6ad7d065'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='bc23cdd8'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_md_mem_query' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='b0dcf2af'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='7b271e96'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_md_detect_memory_type' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='b0dcf2af'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='35e31d70'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_mem_alloc' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='100b49cd'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='124701fa'/>
      <parameter type-id='34d482cc'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_mem_free' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='e3a63c5f'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_md_mkey_pack' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='b0dcf2af'/>
      <parameter type-id='6ad7d065'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_rkey_unpack' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='013867b3'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b97374bd'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_rkey_ptr' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='013867b3'/>
      <parameter type-id='b97374bd'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='63e171df'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-decl name='uct_rkey_release' visibility='default' binding='global' size-in-bits='64'>
      <parameter type-id='013867b3'/>
      <parameter type-id='b197b164'/>
      <return type-id='812996ef'/>
    </function-decl>
    <function-type size-in-bits='64' id='403dbc71'>
      <return type-id='80f4b756'/>
    </function-type>
    <function-type size-in-bits='64' id='7b6cbc8c'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='508e12d1'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='eb9b49e4'>
      <parameter type-id='dcbe6cc7'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='f62286a7'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='f7eb5100'>
      <parameter type-id='e3a63c5f'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='aa42a3c6'>
      <parameter type-id='39fd36fa'/>
      <parameter type-id='b667abe8'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='eaacbedb'>
      <parameter type-id='55a686a7'/>
      <parameter type-id='b3732de4'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='d2a08224'>
      <parameter type-id='3f60e8a1'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='e4cc74cf'>
      <parameter type-id='508413a6'/>
      <parameter type-id='34341a39'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='aff80ffb'>
      <parameter type-id='134a3013'/>
      <parameter type-id='248ffc49'/>
      <parameter type-id='1fefe4c0'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='e45ee250'>
      <parameter type-id='134a3013'/>
      <parameter type-id='53decc6d'/>
      <parameter type-id='ae4c9ac5'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='968a269d'>
      <parameter type-id='134a3013'/>
      <parameter type-id='6a464c2e'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='2fec384c'>
      <parameter type-id='134a3013'/>
      <parameter type-id='667dbb11'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='21e13233'>
      <parameter type-id='134a3013'/>
      <parameter type-id='667dbb11'/>
      <parameter type-id='76a6973c'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='9dca6284'>
      <parameter type-id='134a3013'/>
      <parameter type-id='667dbb11'/>
      <parameter type-id='63e171df'/>
      <parameter type-id='78c01427'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='40ebb606'>
      <parameter type-id='4420229f'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='1b1bd431'>
      <parameter type-id='4420229f'/>
      <parameter type-id='138392b1'/>
      <parameter type-id='d9366ec4'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='cfe365f1'>
      <parameter type-id='4420229f'/>
      <parameter type-id='d922b374'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='833ac429'>
      <parameter type-id='4420229f'/>
      <parameter type-id='39345258'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='da2239fe'>
      <parameter type-id='4420229f'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='da2239ff'>
      <parameter type-id='4420229f'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='d43e9058'>
      <parameter type-id='4420229f'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='90421557'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='6b0aae7f'>
      <parameter type-id='4420229f'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='5d6479ae'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='6ec1ca3a'>
      <parameter type-id='4420229f'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='90421557'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='23a79b65'>
      <parameter type-id='4420229f'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='5d6479ae'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='b83b5ed7'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='bcb88aa4'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='6da92610'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='4da2b910'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='512b6776'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='50b8f19f'>
      <parameter type-id='36337492'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='257f1a30'>
      <parameter type-id='3de05556'/>
      <parameter type-id='508413a6'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='6c4efcbb'>
      <parameter type-id='3de05556'/>
      <parameter type-id='1287da95'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='a3245493'>
      <parameter type-id='667dbb11'/>
      <parameter type-id='5d6d9e9c'/>
      <parameter type-id='63e171df'/>
      <parameter type-id='78c01427'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='d8d774e9'>
      <parameter type-id='667dbb11'/>
      <parameter type-id='20f669ac'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='78896a6a'>
      <parameter type-id='33de3c13'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='63e171df'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='d7ba18f5'>
      <parameter type-id='2e5fb3a0'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='64118403'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='13891e39'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='0706368b'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='97576ae6'/>
      <parameter type-id='d0a3ef34'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='0bc091f7'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='c756ae4b'/>
      <parameter type-id='f65de9db'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='a986395e'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='7292109c'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='b032ad25'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='6225cff7'/>
      <parameter type-id='78c01427'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='a21ea19f'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='b49614ae'/>
      <parameter type-id='7292109c'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='613095b3'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='da79eb73'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='72d02650'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='149c6638'/>
      <parameter type-id='729791fc'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='8f92235e'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='acaf6205'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='512b6776'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='d949ea8d'>
      <parameter type-id='fc540b08'/>
      <parameter type-id='c0247eb7'/>
      <parameter type-id='668672f9'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='5dfcf2a0'>
      <parameter type-id='c62f7c76'/>
      <parameter type-id='baac96cf'/>
      <parameter type-id='6b2697b0'/>
      <parameter type-id='a6069c3f'/>
      <parameter type-id='f7f7391f'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='c43fba7c'>
      <parameter type-id='c62f7c76'/>
      <parameter type-id='11c4242d'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='e1013bc1'>
      <parameter type-id='013867b3'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='a71bac0c'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='50164c50'>
      <parameter type-id='013867b3'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='5f0678df'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='f6ba3053'>
      <parameter type-id='013867b3'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='8957f9e2'/>
      <parameter type-id='c6245b74'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='621ce8d7'>
      <parameter type-id='013867b3'/>
      <parameter type-id='b197b164'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='de52c63d'>
      <parameter type-id='013867b3'/>
      <parameter type-id='75b8f0a6'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='f6606744'>
      <parameter type-id='013867b3'/>
      <parameter type-id='b97374bd'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='63e171df'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='0948186d'>
      <parameter type-id='013867b3'/>
      <parameter type-id='6d0862ac'/>
      <parameter type-id='14d13a1f'/>
      <parameter type-id='59f1ad43'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='3327288a'>
      <parameter type-id='013867b3'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b97374bd'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='7b455c95'>
      <parameter type-id='3f5108cc'/>
      <parameter type-id='807869d3'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='9aa73122'>
      <parameter type-id='efde7f2b'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='2828a9cb'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='f91a87ae'/>
      <parameter type-id='f656ed2d'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='c909e7d8'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='46b08e0f'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='be892631'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='1b24dfc8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='63aac14b'/>
      <parameter type-id='5d49f825'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='8a0151a1'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='67e94084'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='cf839236'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='c380b387'/>
      <parameter type-id='f0981eed'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='9debccba'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='b96825af'/>
      <parameter type-id='1b24dfc8'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='3e650d07'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='b96825af'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='f0981eed'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='2fcbbd56'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='b96825af'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='1b24dfc8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='5d49f825'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='a4f1b0f4'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='f0981eed'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='36eb7ef0'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='5d49f825'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='65393a5b'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='d0ac0774'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='1b24dfc8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='5d49f825'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='ecbf5100'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='90421557'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='63aac14b'/>
      <parameter type-id='5d49f825'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='8fdf22ed'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='5d6479ae'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='63aac14b'/>
      <parameter type-id='5d49f825'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='78c71d52'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='63aac14b'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='78c71d53'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='63aac14b'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='bc73f800'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='8f92235e'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='63aac14b'/>
      <parameter type-id='90421557'/>
      <parameter type-id='5d49f825'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='13fe046d'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='63aac14b'/>
      <parameter type-id='5d6479ae'/>
      <parameter type-id='5d49f825'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='4c99f8b0'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='d0ac0774'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='fc1d346e'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='d0ac0774'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='f0981eed'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='24e9f46b'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='500c5ca8'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='63aac14b'/>
      <parameter type-id='5d49f825'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='3b89c97c'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='cce2adba'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='63aac14b'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='6ab48496'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='7292109c'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='7bc6b3e7'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='b6d7cd23'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='4419f131'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='f4a856bb'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='5aca62f1'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='db4fda9b'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='1ce73f8c'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='8cf6f7a7'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='5347a4df'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='b96825af'/>
      <parameter type-id='d61b86d0'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='8f92235e'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='1cd767b7'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='f0981eed'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='2b5abcd9'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='5d49f825'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='79440b9d'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='34d482cc'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='cb34346a'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='d0ac0774'/>
      <parameter type-id='d0ac0774'/>
      <parameter type-id='1b24dfc8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='8cf6f7a7'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='17a749ce'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='5c07f682'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='9fdec8e9'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='52f7c70a'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='eae05e4b'>
      <parameter type-id='327b44b2'/>
      <parameter type-id='7ed98371'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='8599871b'>
      <parameter type-id='327b44b2'/>
      <parameter type-id='52f7c70a'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='9bc7dbec'>
      <parameter type-id='b0dcf2af'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b03e00da'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='a6ac9b29'>
      <parameter type-id='b0dcf2af'/>
      <parameter type-id='ff68a298'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='f4c1b81d'>
      <parameter type-id='b0dcf2af'/>
      <parameter type-id='f10c9ec8'/>
      <parameter type-id='807869d3'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='f157e771'>
      <parameter type-id='b0dcf2af'/>
      <parameter type-id='6d0862ac'/>
      <parameter type-id='f8632873'/>
      <parameter type-id='fc4e7707'/>
      <parameter type-id='c766fbdd'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='facef4b0'>
      <parameter type-id='b0dcf2af'/>
      <parameter type-id='6ad7d065'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='3368f229'>
      <parameter type-id='b0dcf2af'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='35e31d70'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='08833fb7'>
      <parameter type-id='b0dcf2af'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='7b271e96'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='88a3c6ff'>
      <parameter type-id='b0dcf2af'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='393c086c'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='4507426a'>
      <parameter type-id='b0dcf2af'/>
      <parameter type-id='6ad7d065'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='06137263'>
      <parameter type-id='b0dcf2af'/>
      <parameter type-id='6ad7d065'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='bc23cdd8'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='05234204'>
      <parameter type-id='c380b387'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='55d1631e'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='100b49cd'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='124701fa'/>
      <parameter type-id='34d482cc'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='0741ccdc'>
      <parameter type-id='512b6776'/>
      <parameter type-id='4f341685'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='945b8751'>
      <parameter type-id='f0981eed'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='fdc7566e'/>
      <parameter type-id='ec1d3afa'/>
      <parameter type-id='15bddb06'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='3a399708'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='dcf375cd'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='26a90f95'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='215118de'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='e4b962fe'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='0d246363'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='123d178a'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='78c01427'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='d1cf9b27'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='9707a034'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='725b0f98'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='721843a1'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='c046fb32'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='812996ef'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='02996e56'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='b2d688a6'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='1ffacbc2'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='4420229f'/>
      <parameter type-id='f0981eed'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='664d385a'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f0981eed'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='af67e954'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='d0ac0774'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='63e171df'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='95e2522c'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='22928155'/>
      <return type-id='812996ef'/>
    </function-type>
    <function-type size-in-bits='64' id='e6ab1172'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='846c9107'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f0981eed'/>
      <return type-id='79a0948f'/>
    </function-type>
    <function-type size-in-bits='64' id='97715081'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='b96825af'/>
      <parameter type-id='0a27ead1'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='f0981eed'/>
      <return type-id='79a0948f'/>
    </function-type>
    <function-type size-in-bits='64' id='964faff6'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='0a27ead1'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='63aac14b'/>
      <return type-id='79a0948f'/>
    </function-type>
    <function-type size-in-bits='64' id='41619590'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='d0ac0774'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='0a27ead1'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='f0981eed'/>
      <return type-id='79a0948f'/>
    </function-type>
    <function-type size-in-bits='64' id='eb7e6426'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='f91a87ae'/>
      <parameter type-id='1d2f2a80'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='f310688e'>
      <parameter type-id='b0dcf2af'/>
      <parameter type-id='a1a23a53'/>
      <parameter type-id='d5872066'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='9efbfb11'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='95e97e5e'/>
    </function-type>
    <function-type size-in-bits='64' id='1a1e7ad5'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='ead21329'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='79a0948f'/>
    </function-type>
    <function-type size-in-bits='64' id='35789a85'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='721843a1'/>
      <return type-id='ac2ba224'/>
    </function-type>
    <function-type size-in-bits='64' id='02c678d5'>
      <parameter type-id='2e5fb3a0'/>
      <return type-id='f0981eed'/>
    </function-type>
    <function-type size-in-bits='64' id='9ed5888d'>
      <parameter type-id='8364f71e'/>
      <return type-id='f0981eed'/>
    </function-type>
    <function-type size-in-bits='64' id='2ea97d28'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='b59d7dce'/>
    </function-type>
    <function-type size-in-bits='64' id='2ea97d29'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='f0981eed'/>
    </function-type>
    <function-type size-in-bits='64' id='af24f6c6'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='b59d7dce'/>
    </function-type>
    <function-type size-in-bits='64' id='bc750c92'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='b59d7dce'/>
    </function-type>
    <function-type size-in-bits='64' id='d432c281'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='134a3013'/>
      <parameter type-id='822cd80b'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='cff01d3e'>
      <parameter type-id='ec1d3afa'/>
      <parameter type-id='822cd80b'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='75b66e4b'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='7f010694'>
      <parameter type-id='e3a63c5f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='f4f5cf82'>
      <parameter type-id='3f60e8a1'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='54df0ac7'>
      <parameter type-id='508413a6'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='a43c4e6c'>
      <parameter type-id='134a3013'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='bad1fb42'>
      <parameter type-id='134a3013'/>
      <parameter type-id='822cd80b'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='48d462ca'>
      <parameter type-id='4420229f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='3d058074'>
      <parameter type-id='4420229f'/>
      <parameter type-id='822cd80b'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='f013abb4'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='4afb0b17'>
      <parameter type-id='3de05556'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='e624366a'>
      <parameter type-id='33de3c13'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='a0b9d239'>
      <parameter type-id='2e5fb3a0'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='b4a68dc5'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='822cd80b'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='f134c4e7'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='55a686a7'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='cacd529d'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='66632a04'>
      <parameter type-id='c62f7c76'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='e8dfd582'>
      <parameter type-id='5d49f825'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='79374a43'>
      <parameter type-id='74b683ae'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='b06030ce'>
      <parameter type-id='efde7f2b'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='0ba09439'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='405c5e19'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='f710e4c0'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='42087d4c'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='bc762865'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='a26bda70'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='30001591'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='12a98b29'>
      <parameter type-id='8364f71e'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='fd8fd0eb'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='f0981eed'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='62483937'>
      <parameter type-id='8364f71e'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='52f7c70a'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='b873645b'>
      <parameter type-id='327b44b2'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='9fac0280'>
      <parameter type-id='327b44b2'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='960e3520'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='38ce8a42'>
      <parameter type-id='b0dcf2af'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='eeb35ec2'>
      <parameter type-id='c380b387'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='0bfcd0e0'>
      <parameter type-id='8cf6f7a7'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='1dfb6066'>
      <parameter type-id='8cf6f7a7'/>
      <parameter type-id='d0ac0774'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='812996ef'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='af69fe52'>
      <parameter type-id='8cf6f7a7'/>
      <parameter type-id='d0ac0774'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='812996ef'/>
      <parameter type-id='f0981eed'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='fd6d53ab'>
      <parameter type-id='76b14332'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='0bdf697d'>
      <parameter type-id='6d0862ac'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='35a05b5f'>
      <parameter type-id='6d0862ac'/>
      <parameter type-id='7e4233dd'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='a94a4366'>
      <parameter type-id='6d0862ac'/>
      <parameter type-id='04e3e3d6'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='7e4233dd'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='e69c1394'>
      <parameter type-id='512b6776'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='e36db47c'>
      <parameter type-id='807869d3'/>
      <parameter type-id='807869d3'/>
      <parameter type-id='807869d3'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='c5c76c9c'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='90534c28'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='05291c65'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='5ba16732'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='812996ef'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='69a47a25'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='812996ef'/>
      <parameter type-id='e020d2b0'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='e39045f6'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='812996ef'/>
      <parameter type-id='721843a1'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='ec3f7da4'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='812996ef'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='2de69c06'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='812996ef'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='9dc4860c'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='812996ef'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='390cad58'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='63b0c271'/>
      <parameter type-id='b96825af'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='26a90f95'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='8fe1ce7a'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='4420229f'/>
      <parameter type-id='812996ef'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='609191f2'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='f0981eed'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='65c9a2a8'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='a0bdedf2'>
      <parameter type-id='4420229f'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='064deb23'>
      <parameter type-id='4420229f'/>
      <parameter type-id='97576ae6'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='32acaf8c'>
      <parameter type-id='4420229f'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='550193e2'>
      <parameter type-id='4420229f'/>
      <parameter type-id='96ba1398'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='9d81c908'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='8ebe9bca'>
      <parameter type-id='4420229f'/>
      <parameter type-id='2327fff9'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='8e6b2ad8'>
      <parameter type-id='4420229f'/>
      <parameter type-id='78c01427'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='5e6d60e4'>
      <parameter type-id='4420229f'/>
      <parameter type-id='f0981eed'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='f5e390eb'>
      <parameter type-id='4420229f'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9d81c908'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='4e878f13'>
      <parameter type-id='4420229f'/>
      <parameter type-id='149c6638'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='512b6776'/>
      <parameter type-id='9d81c908'/>
      <parameter type-id='f0981eed'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='be5585d6'>
      <parameter type-id='4420229f'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='706d28fc'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='0652da62'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='78c01427'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='f3d31c5e'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='89fcbb36'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='384a95d3'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='9c313c2d'/>
      <parameter type-id='33de3c13'/>
      <parameter type-id='9d81c908'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='b417d605'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='512b6776'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='9d81c908'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='819df701'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='512b6776'/>
      <parameter type-id='9d81c908'/>
      <parameter type-id='f0981eed'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='26aaeb03'>
      <parameter type-id='4420229f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='512b6776'/>
      <parameter type-id='c489840b'/>
      <parameter type-id='78c01427'/>
      <parameter type-id='f0981eed'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='0cc78661'>
      <parameter type-id='2e5fb3a0'/>
      <return type-id='eaa32e2f'/>
    </function-type>
    <function-type size-in-bits='64' id='64cef21f'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='797346a0'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='9d81c908'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='187415b8'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='ac2ba224'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='ce8723fb'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='512b6776'/>
      <parameter type-id='ac2ba224'/>
      <parameter type-id='8afd7b21'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='95ce2a05'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='7a4af486'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='512b6776'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='2092c400'/>
      <parameter type-id='8afd7b21'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='5165f2d1'>
      <parameter type-id='2e5fb3a0'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='939534bf'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='dc9a3ac9'>
      <parameter type-id='efde7f2b'/>
      <parameter type-id='d0ac0774'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='1b24dfc8'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='f0981eed'/>
      <parameter type-id='5d49f825'/>
      <return type-id='630d672e'/>
    </function-type>
    <function-type size-in-bits='64' id='696fd3b0'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='eaa32e2f'/>
    </function-type>
  </abi-instr>
</abi-corpus>
