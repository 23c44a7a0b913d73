#include "crash/program_file.hpp"

#include <alloca.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstring>

#include "arch/host.hpp"
#include "base/environment.hpp"
#include "base/system.hpp"
#include "base/text.hpp"

namespace unspool::crash {
namespace {

bool is_runnable(int folder, const char* path, struct stat& file) {
  return sys::call(SYS_newfstatat, folder, path, &file, AT_EMPTY_PATH) == 0 &&
         S_ISREG(file.st_mode) && (file.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)) != 0;
}

/// The loader ignores us in a program that has more rights than its real user.
bool runs_privileged(int program, const struct stat& file) {
  const auto has_other_ids = [&](long call, mode_t takes_owner, uid_t owner) {
    uid_t ids[3] = {};
    sys::call(call, &ids[0], &ids[1], &ids[2]);
    return ids[0] != ((file.st_mode & takes_owner) != 0 ? owner : ids[1]);
  };
  return has_other_ids(SYS_getresuid, S_ISUID, file.st_uid) ||
         has_other_ids(SYS_getresgid, S_ISGID, file.st_gid) ||
         sys::call(SYS_fgetxattr, program, "security.capability", nullptr, 0) > 0;
}

Preloading judge_program(std::string_view start) {
  if (start.size() < sizeof(Elf64_Ehdr) || !start.starts_with(ELFMAG))
    return Preloading::is_unknown;
  const auto header = load<Elf64_Ehdr>(start.data());
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != arch::host.elf_machine)
    return Preloading::program_is_for_other_machine;
  // Linkers name the loader in one of the first program headers.
  std::string_view table = drop_chars(start, header.e_phoff);
  for (; table.size() >= sizeof(Elf64_Phdr); table.remove_prefix(sizeof(Elf64_Phdr))) {
    if (load<Elf64_Phdr>(table.data()).p_type == PT_INTERP) return Preloading::works;
  }
  return Preloading::program_is_static;
}

std::string_view search_path() {
  const char* variable = find_variable("PATH");
  return variable != nullptr ? variable : "/bin:/usr/bin";
}

}  // namespace

Preloading predict_preloading(int folder, const char* path) {
  // As many, and as much of each, as the kernel looks at. The caller's stack may be small.
  constexpr int most_interpreters = 5;
  char start[256 + 1];
  for (int depth = 0; depth <= most_interpreters; ++depth) {
    struct stat file{};
    if (!is_runnable(folder, path, file)) break;
    const sys::File opened(*path == '\0'
                               ? -1
                               : static_cast<int>(sys::call(SYS_openat, folder, path,
                                                            O_RDONLY | O_CLOEXEC | O_NONBLOCK)));
    const bool is_loader = base_name(path).starts_with("ld-") || base_name(path) == "ld.so";
    const int program = *path == '\0' ? folder : opened.descriptor();
    const auto size = static_cast<size_t>(
        std::max(sys::call(SYS_pread64, program, start, sizeof start - 1, 0), 0L));
    if (const std::string_view text(start, size); text.starts_with("#!")) {
      const size_t first = std::min(text.find_first_not_of(" \t", 2), size);
      start[std::min(text.find_first_of(" \t\n", first), size)] = '\0';
      folder = AT_FDCWD;
      path = start + first;
      continue;
    }
    const Preloading verdict = judge_program({start, size});
    // The loader has none itself, and yet preloads when it is run as a command.
    if (verdict == Preloading::program_is_static && is_loader) return Preloading::is_unknown;
    return verdict == Preloading::works && runs_privileged(program, file)
               ? Preloading::program_is_privileged
               : verdict;
  }
  return Preloading::is_unknown;
}

std::optional<sampling::Obstacle> obstacle_to_sampling(Preloading preloading) {
  switch (preloading) {
    case Preloading::program_is_static:
      return sampling::Obstacle::static_program;
    case Preloading::program_is_privileged:
      return sampling::Obstacle::privileged_program;
    case Preloading::program_is_for_other_machine:
      return sampling::Obstacle::foreign_program;
    case Preloading::cannot_reach_library:
      return sampling::Obstacle::out_of_reach;
    default:
      return std::nullopt;
  }
}

bool find_command(std::string_view name, StringWriter& path) {
  if (name.find('/') != std::string_view::npos) {
    path.text(name);
    return path.fits();
  }
  for (std::string_view folders = search_path(); !folders.empty();) {
    const std::string_view folder = take_until(folders, ':');
    path.clear();
    path.text(folder.empty() ? "." : folder).character('/').text(name);
    if (struct stat file{}; path.fits() && is_runnable(AT_FDCWD, path.c_str(), file) &&
                            sys::call(SYS_faccessat, AT_FDCWD, path.c_str(), X_OK) != -EACCES) {
      return true;
    }
  }
  return false;
}

Preloading predict_preloading_of_command(const char* name) {
  size_t longest = 1;
  for (std::string_view folders = search_path(); !folders.empty();)
    longest = std::max(longest, take_until(folders, ':').size());
  const size_t size = std::min<size_t>(longest + std::strlen(name) + 2, PATH_MAX);
  StringWriter path({static_cast<char*>(alloca(size)), size});
  return find_command(name, path) ? predict_preloading(AT_FDCWD, path.c_str())
                                  : Preloading::is_unknown;
}

}  // namespace unspool::crash
