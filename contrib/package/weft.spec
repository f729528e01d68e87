# Usage: rpmbuild -tb weft-VERSION.tar.gz [--without verbs] [--without openssl]
# Weft goes in /opt/weft, and only weft-run and its module file in /usr, so the package sits beside
# ucx and changes no program's libraries.
%bcond_without verbs
%bcond_without openssl
%global weft /opt/weft

# The libraries have UCX's names. They must neither stand in for UCX's nor pull those in.
%global __provides_exclude_from ^%{weft}/
%global __requires_exclude ^(libuc[mpst]\\.so|libibverbs\\.so|librdmacm\\.so|libefa\\.so|libssl\\.so|libcrypto\\.so|pkgconfig|/usr/bin/pkg-config)
# The tools find the libraries by a run path.
%global __brp_check_rpaths %{nil}

Name:           weft
Version:        0.2.0
Release:        1%{?dist}
Summary:        Communication library with the interface of UCX
License:        BSD-3-Clause
Source0:        weft-%{version}.tar.gz

BuildRequires:  gcc gcc-c++ make pkgconfig pkgconfig(numa)
# Only its header, which keeps valgrind from reporting what a peer has written.
BuildRequires:  pkgconfig(valgrind)
%if %{with verbs}
BuildRequires:  pkgconfig(libibverbs) pkgconfig(librdmacm)
Recommends:     libibverbs librdmacm
%endif
%if %{with openssl}
BuildRequires:  pkgconfig(libssl) >= 3.0
Recommends:     openssl-libs >= 1:3.0
%endif

%description
Programs built for UCX, such as Open MPI and MPICH, run on Weft with no rebuild
when they are started by weft-run.

%prep
%setup -q

%build
%{?set_build_flags}
./configure --prefix=%{weft} --libdir=%{weft}/lib --sysconfdir=/etc%{weft} \
    --disable-dependency-tracking --without-gtest --with%{!?with_verbs:out}-verbs \
    --with%{!?with_openssl:out}-openssl
%make_build

%install
%make_install
find %{buildroot} -name '*.la' -delete
mkdir -p %{buildroot}%{_bindir}
ln -sr %{buildroot}%{weft}/bin/weft-run %{buildroot}%{_bindir}/weft-run
install -Dm 644 contrib/package/weft-run.1 %{buildroot}%{_mandir}/man1/weft-run.1
install -Dm 644 contrib/package/modulefile %{buildroot}%{_datadir}/modulefiles/weft/%{version}

%files
%license LICENSE
%doc README.md CHANGELOG.md SECURITY.md docs
%{weft}
%{_bindir}/weft-run
%{_mandir}/man1/weft-run.1*
%{_datadir}/modulefiles/weft
