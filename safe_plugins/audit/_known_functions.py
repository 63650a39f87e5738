"""What is known of the functions of the C and C++ libraries, and of CUDA."""

from __future__ import annotations

import re
from dataclasses import dataclass

from checkers import Code


@dataclass(frozen=True)
class Group:
    """Imports that share one finding."""

    code: Code
    description: str
    fix: str = ""


def _names(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.VERBOSE)


HARDENING = Group(
    Code.HARDENING_ABORT,
    "Has the compiler's checks, which abort the process when they find a memory error",
    "Account for that, or build with -fno-stack-protector -U_FORTIFY_SOURCE.",
)
LAUNCH_STUBS = Group(
    Code.ASSUMED_IMPORT,
    "Assumes that nvcc's stubs, which register kernels at load time and launch them, are safe",
)
AUDITED = Group(
    Code.ASSUMED_IMPORT,
    "Imports from another library of this audit, whose findings therefore apply",
)
UNKNOWN = Group(
    Code.UNKNOWN_IMPORT,
    "Imports what is not known to be harmless",
    "Audit the library that defines it in the same command, or review it.",
)

_HARMLESS = _names(r"""
      w?mem(cpy|pcpy|move|set|cmp|chr|rchr|mem) | bcmp | (explicit_)?bzero
    | str(n?(cmp|len|cpy|cat|casecmp)|r?chr|str|c?spn|pbrk|lcpy|lcat) | stpn?cpy | wcs(len|cmp)
    | ( a?(sin|cos|tan)h? | atan2 | sincos | exp(2|10|m1)? | log(2|10|1p|b)? | ilogb | pow | sqrt
      | cbrt | hypot | erfc? | tgamma | ceil | floor | trunc | l{0,2}(round|rint) | roundeven
      | nearbyint | f(abs|ma|max|min|mod|dim) | remainder | remquo | copysign | frexp | ldexp | modf
      | scalbl?n | nextafter | isnan | isinf | fpclassify )[fl]?
    | l{0,2}(abs|div) | bsearch | fe[gs]et(round|env) | fetestexcept | errno_location | getauxval
    | is(alnum|alpha|cntrl|x?digit|lower|print|punct|space|upper) | to(lower|upper) | ctype_\w+_loc
    | strtou?ll? | atol{1,2} | atoi
    # The compiler's arithmetic.
    | u?(div|mod|divmod|mul|ashl|ashr|lshr|clz|ctz|ffs|popcount|parity|bswap)[sdt]i[234]
    | (add|sub|mul|div|neg|powi|eq|ne|[lg][te]|unord)[hsdxt][fc][23]
    | (extend|trunc)[bhsdxt]f[bhsdxt]f2 | fix(uns)?[hsdxt]f[sdt]i | float(un)?[sdt]i[hsdxt]f
    | aeabi_(u?[il]div(mod)?|mem(cpy|move|set|clr)[48]?|[df](add|sub|mul|div|cmp\w+)|u?[dfil]2\w+)
    # What the C runtime adds to every library, and data that calls nothing.
    | ITM_(de)?registerTMCloneTable | gmon_start__ | cxa_finalize | Jv_RegisterClasses
    | stack_chk_guard | single_threaded | std::nothrow | vtable\ for\ __cxxabiv1::\w+
    | std::string::(size|length|empty|data|c_str|r?find\w*|_M_data)
    | std::(_Rb_tree_\w+|_Hash_bytes|__detail::_List_node_base::\w+)
""")

# The first match counts.
_GROUPS = {
    HARDENING: _names(r"stack_chk_fail(_local)? | chk_fail | fortify_fail"),
    Group(
        Code.CUDA_ALLOCATION,
        "Makes or frees CUDA memory or another CUDA resource",
        "Take memory, streams and events from the caller.",
    ): _names(r"""
          cu(da)?(?=[A-Z])\w*(Alloc(?!ation)|Malloc|Free|Create|Destroy|Instantiate)\w*
        | cu(da|Mem)Host(Register|Unregister) | cudaRegisterManagedVar
        | cuMem(Map|Unmap|Release|AddressReserve) | cu(da)?MemPoolTrimTo | cudaDeviceReset
        | cuDevicePrimaryCtx(Retain|Release|Reset) | cu(da)?(Module|Library)(Load|Unload)\w*
        | cu(blas|blasLt|dnn|fft|rand|sparse|solverDn)(Create|Destroy)\w*
    """),
    Group(
        Code.CUDA_COPY,
        "Has CUDA copy or fill memory, which may stage it or wait",
        "Pass small values as kernel arguments, and copy or fill in a kernel.",
    ): _names(r"cu(da)?Mem(cpy|set|Prefetch)\w*"),
    Group(
        Code.CUDA_SYNC,
        "Waits for the device, or polls it",
        "Queue the work on the caller's stream, and let the caller wait.",
    ): _names(r"cu(da)?(Device|Thread|Ctx|Stream|Event)(Synchronize|Query)"),
    LAUNCH_STUBS: _names(r"""
          cuda(Un[rR]|R)egister(FatBinary(End)?|Function|Var) | cudaInitModule
        | cuda(Push|Pop)CallConfiguration
    """),
    Group(
        Code.ASSUMED_IMPORT,
        "Assumes that the CUDA runtime and driver launch kernels and report errors safely",
    ): _names(r"""
          cu(da)?(Launch(Cooperative)?Kernel(ExC?)? | GetError(Name|String))
        | cuda(Get|PeekAt)LastError
    """),
    Group(
        Code.EXCEPTION_CALL,
        "Throws, catches or unwinds exceptions",
        "Return a status, build with -fno-exceptions, and avoid members such as at() that throw.",
    ): _names(r"""
          cxa_(\w*exception\w*|(re)?throw\w*|(begin|end)_(catch|cleanup)|bad_\w+|call_\w+)
        | cxa_get_globals\w* | Unwind_\w+ | g(xx|cc)_personality_\w+ | aeabi_unwind_cpp_pr\d
        | std::(__throw_\w+|.*::__throw_\w+|\w*_exceptions?|__exception_ptr::.*|rethrow_\w+)
        | (\w+\ for\ )?std::(exception(_ptr)?|bad_\w+|\w+_error)(::.*)?
        | (\w+\ for\ )?std::(invalid_argument|out_of_range)(::.*)?
        | (sig)?longjmp
    """),
    Group(
        Code.HEAP_CALL,
        "Uses the heap",
        "Take memory from the caller, as a workspace.",
    ): _names(r"""
          (m|c|re|p?v|aligned_)alloc | reallocarray | c?free(_aligned)?(_sized)?
        | (posix_)?memalign | malloc_\w+ | (je|tc|mi)_\w*(alloc|free|new|delete)\w* | mmap | mremap
        | munmap | s?brk | shm(get|at|dt) | (str|wcs)n?dup | v?asprintf | obstack_\w+
        | operator\ (new|delete)(\[\])? | cxa_vec_(new|delete)\d?
        | std::(string::(?!compare$|at$)|allocator::(de)?allocate|pmr::|to_w?string).*
        | std::(__shared_weak_count|__detail::_Prime_rehash_policy)::.* | std::__next_prime
        | (\w+\ for\ )?std::([io]?stringstream|stringbuf)(::.*)?
    """),
    Group(
        Code.HEAP_CALL,
        "Calls library functions that may use the heap",
        "Use one that does not, such as std::sort or std::to_chars, and keep no global object.",
    ): _names(r"""
          qsort(_r)? | v?sn?w?printf | v?sscanf | strerror(_r|_l)? | reg(comp|exec|free)
        | (set|new|dup|free)locale | std::locale::.* | iconv\w* | (set|put)env | cxa_demangle
        | (cxa_|aeabi_)?atexit | cxa_thread_atexit(_impl)? | backtrace\w* | pthread_setspecific
    """),
    Group(
        Code.HEAP_CALL,
        "Uses thread-local storage, which the loader may allocate at a thread's first use",
        "Keep that state in memory from the caller.",
    ): _names(r"tls_get_(addr(_opt)?|offset) | emutls_get_address"),
    Group(
        Code.ABORT_CALL,
        "Can end the process",
        "Return a status. -DNDEBUG removes assertions.",
    ): _names(r"""
          abort | (quick_)?exit | Exit | assert(_fail|_perror_fail|2)? | raise | (tg|pthread_)?kill
        | v?errx? | error(_at_line)? | pthread_exit | cxa_(pure|deleted)_virtual
        | std::(terminate|unexpected|__glibcxx_assert_fail|__libcpp_verbose_abort)
        | __gnu_cxx::__verbose_terminate_handler | (add|sub|mul|neg|abs)v[sdt]i[23]
    """),
    Group(
        Code.LOCK_CALL,
        "Locks to initialise a function's static variable",
        "Make it constexpr. For those in nvcc's stubs, build with -fno-threadsafe-statics.",
    ): _names(r"cxa_guard_(acquire|release|abort)"),
    Group(
        Code.LOCK_CALL,
        "Locks, waits or starts threads",
        "Share no mutable state, and take threads from the caller.",
    ): _names(r"""
          pthread_(mutex|rwlock|spin|cond|barrier)\w+ | pthread_(once|create|\w*join\w*|detach)
        | (sem|mtx|cnd|thrd)_\w+ | call_once | f(un|try)?lockfile | flock | lockf | sched_yield
        | (u|nano|clock_nano)?sleep | pause | s?rand(om)? | (GOMP|kmpc)_\w+ | omp_\w+_lock
        | atomic_(load|store|exchange|compare_exchange)  # of a size that takes a lock
        | (\w+\ for\ )?std::(\w*mutex\w*|condition_variable\w*|(this_)?thread|_Sp_locker)(::.*)?
        | std::(__future_base|__atomic_futex_\w+|__assoc_sub_state|__thread_\w+)(::.*)?
        | std::__(call_once|once_\w+) | once_proxy
    """),
    Group(
        Code.LOADER_CALL,
        "Loads code or looks it up, which locks, allocates and hides what is called",
        "Link what is needed.",
    ): _names(r"""
          dl(m?open|v?sym|close|error|addr1?|info|_iterate_phdr|_find_object)
        | cuGetProcAddress | cudaGetDriverEntryPoint\w*
    """),
    Group(
        Code.IO_CALL,
        "Uses files, streams, sockets or processes",
        "Give messages to the caller's recorder.",
    ): _names(r"""
          v?[fd]?w?(printf|scanf) | f?(put|get)w?(s|c|char) | ungetw?c | get(line|delim) | perror
        | std(in|out|err) | IO_\w+ | overflow | uflow | v?warnx? | v?syslog | (open|close)log
        | (f|fd|fre|p|fmem)?open(at)? | creat | [fp]?close | [fp]?(read|write)v? | [fl]seeko?
        | f(flush|tello?|[gs]etpos|eof|error|ileno|sync|datasync|cntl) | rewind | setv?buf | ioctl
        | clearerr | [fl]?x?stat(at|x|v?fs)? | f?access(at)? | f?truncate | f?ch(mod|own|dir)
        | (un|sym|read)?link(at)? | rename(at)? | remove | (mk|rm|open|fdopen|read|close|scan)dir
        | realpath | getcwd | tmpfile | mk[sd]temp | mkfifo | dup[23]? | pipe2? | isatty | msync
        | shm_(open|unlink) | memfd_create | getrandom | getentropy | sendfile | eventfd
        | socket(pair)? | bind | listen | accept4? | connect | shutdown | [gs]etsockopt
        | (send|recv)(to|from|m?msg)? | p?(poll|select) | epoll_\w+ | getaddrinfo | gethostby\w+
        | system | v?fork | exec[lv]p?e? | posix_spawnp? | wait(pid|id|4)?
        | std::(w?c(out|err|log|in)|endl|flush|getline|__ostream_insert|operator(<<|>>))
        | std::(ios_base_library_init|filesystem::.*|random_device::.*|__basic_file::.*)
        | (\w+\ for\ )?std::(ios(_base)?|(i|o|io|[io]?f)stream|(stream|file)buf)(::.*)?
    """),
}

# What is added to a name to tell its variants apart: ABI versions, large files, CUDA's streams.
_VARIANT = _names(r"""
      ^_+(isoc\d\d_|libc_)?
    | (_time64|(?<=[a-z])64)?(_unlocked)?(_v[2-9])?(_ptsz|_ptds)?(_chk|_2|_finite)?$
""")

# Definitions that show that a runtime was linked in. They are not demangled: there may be many.
_RUNTIMES = {
    "an allocator": _names(r"""
        (__libc_|je_|tc_|mi_|dl)?(malloc|calloc|realloc) | _Zn[wa][mj](St11align_val_t)?
    """),
    "exception support": _names(r"__cxa_throw | _Unwind_RaiseException"),
    "parts of the C library": _names(r"abort | pthread_mutex_lock | fopen | vfprintf | dlopen"),
    "the CUDA runtime": _names(r"cuda(Malloc|LaunchKernel) | __cudaRegisterFatBinary"),
}


def group_of(name: str) -> Group | None:
    """None for a harmless import. `name` is demangled."""
    plain = name if "::" in name else _VARIANT.sub("", name)
    # Only the toolchain's reserved names have variants: a user's `_log` is not libm's.
    if _HARMLESS.fullmatch(plain if re.match("_[_A-Z]", name) else name):
        return HARDENING if name.endswith("_chk") else None
    if name.startswith(("__cudaLaunchKernel", "__cudaGetKernel")):  # unlike the plain names
        return LAUNCH_STUBS
    return next((group for group, names in _GROUPS.items() if names.fullmatch(plain)), UNKNOWN)


def runtimes_among(definitions: frozenset[str]) -> dict[str, list[str]]:
    found = {what: list(filter(names.fullmatch, definitions)) for what, names in _RUNTIMES.items()}
    return {what: symbols for what, symbols in found.items() if symbols}
