# Usage: rattler-build build -c conda-forge --recipe contrib/package/conda
# Weft goes in PREFIX/opt/weft, and only weft-run in PREFIX/bin, so the package sits beside the ucx
# that conda-forge's MPIs depend on.
# With WEFT_CONDA_TOOLS=system it builds offline with this host's tools, for this host alone.
context:
  tools: ${{ env.get("WEFT_CONDA_TOOLS", default="conda") }}

package:
  name: weft
  version: 0.2.0

source:
  path: ../../..

build:
  number: 0
  skip: not linux
  script:
    - ./autogen.sh
    - mkdir conda-build && cd conda-build
    - ../configure --prefix="$PREFIX/opt/weft" --disable-dependency-tracking --without-gtest --with-openssl
    - make -j"$CPU_COUNT" install
    - find "$PREFIX/opt/weft" -name '*.la' -delete
    - mkdir -p "$PREFIX/bin" && ln -s ../opt/weft/bin/weft-run "$PREFIX/bin/weft-run"
  dynamic_linking:
    rpaths: [opt/weft/lib, lib]

requirements:
  build:
    - if: tools == "conda"
      then:
        - ${{ compiler("c") }}
        - ${{ compiler("cxx") }}
        - sysroot_${{ target_platform }} 2.28.*
        - autoconf
        - automake
        - libtool
        - make
        - pkg-config
  host:
    - if: tools == "conda"
      then: [libnuma, openssl >=3, rdma-core, valgrind] # Of valgrind, only the header is used.
  ignore_run_exports:
    by_name: [libstdcxx]

tests:
  - script:
      - weft-run ucx_info -v | grep "Weft version"
      - UCX_TLS=sm weft-run ucx_perftest -l -t tag_lat -n 1000

about:
  summary: Communication library with the interface of UCX
  license: BSD-3-Clause
  license_file: LICENSE
