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
    variant("openssl", default=True, description="Build the module that encrypts TCP")
    variant("valgrind", default=True, description="Tell valgrind what peers have written")

    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("numactl")
    depends_on("rdma-core", when="+verbs")
    depends_on("openssl@3:", when="+openssl")
    depends_on("valgrind~mpi~boost", type="build", when="+valgrind")

    @property
    def libs(self):
        return find_libraries(["libucp", "libuct", "libucs", "libucm"], self.prefix, recursive=True)

    def configure_args(self):
        args = ["--without-gtest", *self.with_or_without("verbs"), *self.with_or_without("openssl")]
        if self.spec.satisfies("+valgrind"):
            args.append(f"CPPFLAGS=-I{self.spec['valgrind'].prefix.include}")
        return args
