#include "symbolize/names/demangle.hpp"

#if UNSPOOL_HAS_IBERTY
#define HAVE_DECL_BASENAME 1  // Or libiberty.h declares it in a way that conflicts with glibc.
#include <libiberty/demangle.h>
#endif

#include <algorithm>
#include <bit>
#include <csetjmp>

#include "arch/private_stack.hpp"
#include "base/text.hpp"
#include "symbolize/names/coroutine_names.hpp"
#include "symbolize/names/name_rewriter.hpp"

namespace unspool::symbolize {

bool can_demangle() { return UNSPOOL_HAS_IBERTY != 0; }

bool is_mangled(std::string_view name) {
  return name.starts_with("_Z") || name.starts_with("_R") || name.starts_with("_GLOBAL__");
}

#if UNSPOOL_HAS_IBERTY

namespace {

using Demangler = int (*)(const char*, int, demangle_callbackref, void*);

constexpr int common_options = DMGL_PARAMS | DMGL_ANSI;
/// Lifts the limit of 1,024 bytes on a name. `stack_size_for` allows for that.
constexpr int cpp_options = common_options | DMGL_NO_RECURSE_LIMIT;

// On x86-64 the C library's jump reads thread-local storage, which a crash may have destroyed. On
// AArch64 clang has no jump of its own, and that of gcc before 15 breaks a guarded control stack.
#if defined(__x86_64__)
using JumpTarget = void* [5];
#define MARK_JUMP_TARGET __builtin_setjmp
#define JUMP_TO(target) __builtin_longjmp(target, 1)
#else
using JumpTarget = sigjmp_buf;
#define MARK_JUMP_TARGET(target) sigsetjmp(target, 0)
#define JUMP_TO(target) siglongjmp(target, 1)
#endif

/// Lives on the private stack, whose pages cost nothing until they are written.
class Output {
 public:
  std::string_view text() const { return {chars_, size_}; }

  /// Not inlined, so that the jump disturbs none of the caller's variables.
  [[gnu::noinline]] bool run(Demangler demangler, const char* name, int options) {
    size_ = 0;
    if (MARK_JUMP_TARGET(escape_) != 0) return false;
    return demangler(name, options, append, this) != 0 && size_ != 0;
  }

  /// Adds a suffix such as ".isra.0.cold" in libiberty's style, where a number joins its word.
  /// A version such as "@GLIBCXX_3.4" stays as it is.
  bool add_suffix(std::string_view suffix) {
    const std::string_view version = drop_chars(suffix, suffix.find('@'));
    suffix.remove_suffix(version.size());
    while (!suffix.empty()) {
      size_t end = suffix.find('.', 1);
      while (end < suffix.size() - 1 && suffix[end + 1] >= '0' && suffix[end + 1] <= '9') {
        end = suffix.find('.', end + 1);
      }
      if (!add(" [clone ") || !add(first_chars(suffix, end)) || !add("]")) return false;
      suffix = drop_chars(suffix, end);
    }
    return add(version);
  }

 private:
  bool add(std::string_view piece) {
    if (piece.size() > max_demangled_size - size_) return false;
    std::ranges::copy(piece, chars_ + size_);
    size_ += piece.size();
    return true;
  }

  /// A short name can stand for terabytes of text, and libiberty offers no other way to stop.
  [[gnu::noinline]] static void append(const char* piece, size_t size, void* context) {
    auto& output = *static_cast<Output*>(context);
    if (!output.add({piece, size})) JUMP_TO(output.escape_);
  }

  JumpTarget escape_;
  size_t size_ = 0;
  char chars_[max_demangled_size];
};

/// The C++ demangler keeps its tables on the stack and recurses for each level of nesting. For
/// printing it sets aside room for each pair of a template and a reference, counting each twice.
size_t stack_size_for(std::string_view name) {
  constexpr size_t for_printing = size_t{2} << 20;
  constexpr size_t per_byte = 512;
  constexpr size_t per_pair = 64;
  // Counting takes time, and even the worst case fits into the smallest stack up to this length.
  constexpr size_t longest_uncounted = 200;
  size_t templates = name.size() / 2 + 1;
  size_t references = templates;
  if (name.size() > longest_uncounted) {
    templates = references = 0;
    for (const char letter : name) {
      templates += letter == 'I' ? 1 : 0;
      references += letter == 'R' || letter == 'O' ? 1 : 0;
    }
  }
  return std::bit_ceil(sizeof(Output) + for_printing + per_byte * name.size() +
                       per_pair * templates * references);
}

bool demangle_cpp(std::string_view name, Subject subject, Output& output) {
  return output.run(cplus_demangle_v3_callback, name.data(),
                    subject == Subject::type ? cpp_options | DMGL_TYPES : cpp_options);
}

/// For a name that libiberty cannot read: gives it the same name in plainer terms, and with less
/// and less detail. Not inlined, so that other names touch none of its stack.
[[gnu::noinline]] bool demangle_rewritten(std::string_view name, Subject subject, Output& output) {
  NameRewriter rewriter(name, subject);
  for (const Detail detail :
       {Detail::full, Detail::no_expressions, Detail::no_signature, Detail::no_arguments}) {
    const std::string_view plain = rewriter.write(detail);
    if (plain.empty()) continue;
    bool is_done = false;
    static_cast<void>(arch::run_on_private_stack(
        stack_size_for(plain), [&] { is_done = demangle_cpp(plain, subject, output); }));
    if (is_done) return output.add_suffix(rewriter.suffix());
  }
  return false;
}

bool demangle_as(Subject subject, std::string_view name, Output& output) {
  // libiberty leaves a coroutine's frame mangled.
  if (!mentions_coroutine_frame(name)) {
    if (!demangle_cpp(name, subject, output)) return demangle_rewritten(name, subject, output);
    // A newer one reads some constraints, and then miscounts the substitutions in clang's.
    constexpr size_t npos = std::string_view::npos;
    if (name.find('Q') == npos || output.text().find(" requires ") == npos) return true;
  }
  return demangle_rewritten(name, subject, output) || demangle_cpp(name, subject, output);
}

bool demangle_symbol(std::string_view name, Output& output) {
  // Rust's older names are C++ names too, but end in a hash.
  const bool may_be_rust = name.starts_with("_R") || name.find("17h") != std::string_view::npos;
  return (may_be_rust && output.run(rust_demangle_callback, name.data(), common_options)) ||
         demangle_as(Subject::symbol, name, output);
}

std::string_view demangle_with(std::string_view name, Arena& arena,
                               bool (*decode)(std::string_view, Output&)) {
  std::string_view result = name;
  if (name.empty() || name.size() > max_mangled_size) return result;
  static_cast<void>(arch::run_on_private_stack(stack_size_for(name), [&] {
    Output output;
    if (decode(name, output)) result = arena.copy(output.text()).value_or(name);
  }));
  return result;
}

}  // namespace

std::string_view demangle(std::string_view name, Arena& arena) {
  return is_mangled(name) ? demangle_with(name, arena, demangle_symbol) : name;
}

std::string_view demangle_type(std::string_view name, Arena& arena) {
  if (name.starts_with('*')) name.remove_prefix(1);  // gcc's mark of a type with internal linkage
  return demangle_with(name, arena, [](std::string_view type, Output& output) {
    return demangle_as(Subject::type, type, output);
  });
}

#else

std::string_view demangle(std::string_view name, Arena& /*arena*/) { return name; }
std::string_view demangle_type(std::string_view name, Arena& /*arena*/) { return name; }

#endif

}  // namespace unspool::symbolize
