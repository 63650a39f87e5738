"""Symbols as compilers and libraries really spell them."""

import pytest

from safe_plugins.audit._demangling import readable
from safe_plugins.audit._known_functions import group_of

SYMBOLS = {
    None: """
        memcpy fmaf lroundf __udivti3 __expf_finite __aeabi_uldivmod __extendhfsf2 __gmon_start__
        _ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base
    """,
    "heap-call": """
        calloc posix_memalign __libc_malloc mmap64 strdup __asprintf_chk qsort _Znam _Znwj _ZdlPvm
        _ZnwmSt11align_val_tRKSt9nothrow_t __tls_get_addr ___tls_get_addr __cxa_atexit
        _ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE9_M_createERmm _ZNSs6appendEPKcm
        _ZNSt3__112basic_stringIcNS_11char_traitsIcEENS_9allocatorIcEEE6appendEPKc
    """,
    "exception-call": """
        __cxa_allocate_exception __cxa_begin_catch _Unwind_Resume __gxx_personality_v0
        _ZSt20__throw_length_errorPKc _ZSt24__throw_out_of_range_fmtPKcz __longjmp_chk
        _ZNSt3__120__throw_system_errorEiPKc _ZTISt13runtime_error _ZNSt12out_of_rangeD1Ev
    """,
    "abort-call": """
        abort _exit _Exit __assert_fail _ZSt9terminatev __cxa_pure_virtual __addvsi3
        _ZSt21__glibcxx_assert_failPKciS0_S0_ _ZNSt3__122__libcpp_verbose_abortEPKcz
    """,
    "lock-call": """
        pthread_mutex_lock __pthread_cond_timedwait64 sem_wait GOMP_parallel __atomic_load
        _ZNSt3__15mutex4lockEv _ZNSt18condition_variable10notify_oneEv __cxa_guard_acquire
    """,
    "io-call": """
        __printf_chk __isoc99_fscanf __isoc23_scanf fopen64 __open64_2 fwrite_unlocked __read_chk
        stderr __fxstat64 socket fork _ZSt4cout _ZNSt3__14cerrE _ZNSolsEi _ZNSt8ios_base4InitC1Ev
        _ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc
    """,
    "loader-call": "dlopen dlsym cuGetProcAddress_v2 cudaGetDriverEntryPoint_ptsz",
    "cuda-allocation": """
        cudaMalloc cudaMallocAsync_ptsz cudaFreeHost cudaHostAlloc cuMemAlloc_v2 cuMemFree_v2
        cuMemHostRegister_v2 cudaStreamCreateWithFlags cublasCreate_v2 __cudaRegisterManagedVar
    """,
    "cuda-copy": "cudaMemcpy_ptds cudaMemcpyAsync_ptsz cuMemcpyHtoD_v2_ptds cudaMemsetAsync",
    "cuda-sync": """
        cudaDeviceSynchronize cudaStreamSynchronize_ptsz cuCtxSynchronize_v2 cudaEventQuery
    """,
    "hardening-abort": "__stack_chk_fail __memcpy_chk __strcpy_chk",
    "assumed-import": """
        cudaLaunchKernel_ptsz cudaLaunchKernelExC cuLaunchKernel cudaGetLastError __cudaLaunchKernel
        __cudaRegisterFatBinary __cudaPopCallConfiguration
    """,
    "unknown-import": """
        getenv syscall my_malloc memcpy_async cudaGetDevice cublasSgemm_v2 _ZN4mine6memcpyEv _Zbad
        cuMemGetAllocationGranularity _Z3logPKc _Z5roundRKSs _log log_v2 round64
    """,
}


@pytest.mark.parametrize("code", SYMBOLS)
def test_each_symbol_has_its_code(code):
    kinds = {symbol: group_of(readable(symbol)) for symbol in SYMBOLS[code].split()}
    assert {symbol: group and group.code for symbol, group in kinds.items()} == dict.fromkeys(
        kinds, code
    )


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_Znam", "operator new[]"),
        ("_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE6appendEPKc", "std::string::append"),
        ("_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_PKc", "std::operator<<"),
        ("_ZNK4mine4TaskIiEclEv", "mine::Task::operator()"),
        ("_ZTISt9exception", "typeinfo for std::exception"),
    ],
)
def test_names_are_readable(symbol, name):
    assert readable(symbol) == name


def test_a_symbol_that_doubles_at_each_step_is_left_as_it_is():
    steps = "".join(f"S_IS{digit}_S{digit}_E" for digit in "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    symbol = f"_Z1f1AIiiE{steps}"
    assert readable(symbol) == symbol
