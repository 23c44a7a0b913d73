#include "tools/triage/roles.hpp"

#include <algorithm>
#include <cctype>
#include <string>

#include "base/text.hpp"
#include "report/code_owner.hpp"

namespace unspool::tools::triage {
namespace {

// Lists of names between blanks. A star at the end stands for any text.

constexpr std::string_view run_time_modules =
    "libasan.* libhwasan.* liblsan.* libtsan.* libubsan.* libclang_rt.* libjemalloc* libtcmalloc* "
    "libmimalloc* libtbbmalloc* libc_malloc_debug.* libglog.* libabsl_log* libabsl_raw_logging* "
    "libabsl_throw_delegate* libstd-* libunwind.* libdl.* libdl-2.* librt.* librt-2.*";
constexpr std::string_view interpreter_modules = "python* libpython* libffi.* libffi-*";

/// These two hold wherever the source is, since programs compile allocators and loggers in.
constexpr std::string_view endings =
    "abort malloc calloc realloc reallocarray free cfree memalign aligned_alloc posix_memalign "
    "valloc mallocx rallocx dallocx sdallocx __libc_malloc __libc_calloc __libc_realloc "
    "__libc_free __libc_message __assert_fail* __assert_perror_fail __stack_chk_fail* "
    "__fortify_fail __chk_fail std::terminate std::__terminate __cxxabiv1::__terminate "
    "__cxa_throw __cxa_rethrow __cxa_call_terminate __cxa_call_unexpected __cxa_pure_virtual "
    "__gxx_personality_v0 __clang_call_terminate std::rethrow_exception std::__throw_* "
    "std::__glibcxx_assert_fail je_malloc je_calloc je_realloc je_free je_sdallocx _rjem_* "
    "tc_malloc tc_calloc tc_realloc tc_free tc_free_sized tc_new tc_newarray tc_delete "
    "tc_delete_sized tc_deletearray tc_deletearray_sized TCMallocInternal* mi_malloc mi_zalloc "
    "mi_calloc mi_realloc mi_free mi_free_size mi_new __asan_report_* __ubsan_handle_* "
    "__msan_warning* __sanitizer::Die google::LogMessage::* google::LogMessageFatal::* "
    "absl::log_internal::LogMessage* absl::raw_log_internal::* absl::base_internal::Throw* "
    "rust_panic rust_begin_unwind __rustc::* core::panicking::* std::panicking::begin_panic* "
    "std::panicking::rust_panic* std::process::abort";
constexpr std::string_view run_time_names =
    "__asan* __hwasan* __lsan* __msan* __tsan* __ubsan* __sanitizer* __interceptor_* "
    "___interceptor_* __cxa_* __cxxabiv1::* __gnu_cxx::* _Unwind_* __libc_* __GI_* __rust_* "
    "__rdl_* tcmalloc::* google::logging_fail absl::log_internal::*";

/// These three hold where no source file tells that a function is the program's own, and the first
/// two only in a static program.
constexpr std::string_view c_library_endings =
    "raise gsignal printf fprintf sprintf snprintf dprintf asprintf vprintf vfprintf vsprintf "
    "vsnprintf vasprintf __vfprintf_internal __vfscanf_internal puts fputs fwrite fread fgets "
    "fflush fopen fopen64 fclose _IO_* _int_malloc _int_free* _int_realloc malloc_printerr";
constexpr std::string_view c_library_names =
    "__* _dl_* _exit exit kill tgkill killpg syscall pthread_* start_thread clone clone3 call_init "
    "qsort qsort_r msort_with_tmp bsearch memcpy memmove memset memcmp memchr strlen strnlen "
    "strcpy strncpy strcat strcmp strncmp strchr strrchr strstr strdup strndup strtol strtoul "
    "strtod atoi read write poll select epoll_wait pause sleep usleep nanosleep clock_nanosleep "
    "futex_wait";
constexpr std::string_view compiled_in_names =
    "_start __gthread* __do_global_* __static_initialization_* __cxx_global_* __pstl::* "
    "execute_native_thread_routine std::* core::result::* core::option::* core::slice::* "
    "core::ops::function::* core::ptr::* alloc::alloc::* alloc::raw_vec::* alloc::vec::*";

constexpr std::string_view failure_words[] = {"die",  "fatal", "panic",       "abort",    "assert",
                                              "fail", "throw", "unreachable", "terminate"};

bool is_listed(std::string_view name, std::string_view list) {
  while (!list.empty()) {
    const std::string_view item = take_until(list, ' ');
    if (item.ends_with('*') ? name.starts_with(first_chars(item, item.size() - 1)) : name == item)
      return true;
  }
  return false;
}

/// Abseil's releases have an inline namespace each, such as `absl::lts_20240116`.
std::string without_release(std::string_view name) {
  constexpr std::string_view outer = "absl::";
  const size_t end = name.find("::", outer.size());
  const bool has_release = name.starts_with("absl::lts_") || name.starts_with("absl::debian");
  if (!has_release || end == name.npos) return std::string(name);
  return std::string(outer).append(drop_chars(name, end + 2));
}

bool may_be_from_static_library(std::string_view name, std::string_view file) {
  // Fortran's modules and Cython have names that look reserved.
  if (contains(name, "_MOD_") || name.starts_with("__pyx_")) return false;
  return file.empty() || contains(file, "/glibc-") || contains(file, "sysdeps/");
}

report::CodeOwner owner_of_module(std::string_view path) {
  const process::Module module{.path = path};
  const symbolize::Call call;
  return report::owner_of(resolve::native_call({{}, &module, {&call, 1}}, 0, 0));
}

}  // namespace

bool is_cxx_library(std::string_view path) {
  return owner_of_module(path) == report::CodeOwner::standard_library;
}

Role role_of_module(std::string_view path) {
  const std::string_view name = base_name(path);
  if (owner_of_module(path) != report::CodeOwner::program || is_listed(name, run_time_modules))
    return Role::run_time;
  return is_listed(name, interpreter_modules) || contains(path, "/lib-dynload/") ? Role::interpreter
                                                                                 : Role::program;
}

Role role_of_call(const resolve::ShownCall& shown, std::string_view name, bool is_static) {
  const std::string plain = without_release(name);
  const bool may_be_library = may_be_from_static_library(name, shown.call.file);
  const bool may_be_c_library =
      may_be_library && (is_static || report::owner_of(shown) == report::CodeOwner::system_library);
  if (is_listed(plain, endings) || name.starts_with("operator new") ||
      name.starts_with("operator delete") ||
      (may_be_c_library && is_listed(name, c_library_endings))) {
    return Role::ending;
  }
  if (report::owner_of(shown) != report::CodeOwner::program || is_listed(plain, run_time_names) ||
      (may_be_c_library && is_listed(name, c_library_names)) ||
      (may_be_library && is_listed(name, compiled_in_names))) {
    return Role::run_time;
  }
  // The interpreter may be linked into the program.
  if (name.starts_with("Py") || name.starts_with("_Py")) return Role::interpreter;
  return shown.frame.module != nullptr ? role_of_module(shown.frame.module->path) : Role::program;
}

bool is_named_as_failure(std::string_view name) {
  std::string lower(name);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return std::ranges::any_of(failure_words,
                             [&](std::string_view word) { return contains(lower, word); });
}

}  // namespace unspool::tools::triage
