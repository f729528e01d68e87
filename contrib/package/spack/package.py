"""Spack's recipe. docs/install.md says how to add it to a repository."""

import os

from spack_repo.builtin.build_systems.autotools import AutotoolsPackage

from spack.package import *


class Weft(AutotoolsPackage):
    """Communication library with the interface of UCX. Programs built for UCX run on it with no
    rebuild when they are started by weft-run."""

    url = f"file://{os.getcwd()}/weft-0.2.0.tar.gz"
    manual_download = True

    license("BSD-3-Clause")

    version("0.2.0")

    variant("verbs", default=True, description="Build the module for InfiniBand and RoCE")

    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("numactl")
    depends_on("rdma-core", when="+verbs")

    @property
    def libs(self):
        return find_libraries(["libucp", "libuct", "libucs", "libucm"], self.prefix, recursive=True)

    def configure_args(self):
        return ["--without-gtest", *self.with_or_without("verbs")]
