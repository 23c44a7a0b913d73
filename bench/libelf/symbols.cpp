// libelf_bench OURS THEIRS FILE...: opens each file, reads every symbol and its name, and closes
// it, on two implementations of libelf in turn. Prints medians.

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>
#include <unspool/compat/gelf.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace {

[[noreturn]] void give_up(const char* cause) {
  std::fprintf(stderr, "libelf_bench: %s\n", cause);
  std::exit(1);
}

struct Totals {
  size_t symbols = 0;
  uint64_t checksum = 0;

  bool operator==(const Totals&) const = default;
};

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is a declarator.
#define IMPORT(name) \
  decltype(&::name) name = reinterpret_cast<decltype(&::name)>(dlsym(handle, #name))
// NOLINTEND(bugprone-macro-parentheses)

struct Library {
  void* handle;
  IMPORT(elf_version);
  IMPORT(elf_begin);
  IMPORT(elf_end);
  IMPORT(elf_next);
  IMPORT(elf_kind);
  IMPORT(elf_nextscn);
  IMPORT(elf_getdata);
  IMPORT(elf_strptr);
  IMPORT(gelf_getshdr);
  IMPORT(gelf_getsym);

  void read_symbols(Elf* elf, Totals& totals) const {
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
      GElf_Shdr header;
      gelf_getshdr(section, &header);
      if (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM) continue;
      Elf_Data* data = elf_getdata(section, nullptr);
      GElf_Sym symbol;
      for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i, ++totals.symbols) {
        totals.checksum += symbol.st_value + *elf_strptr(elf, header.sh_link, symbol.st_name);
      }
    }
  }

  void read_file(int file, Elf_Cmd command, Elf* archive, Totals& totals) const {
    for (Elf_Cmd next = command; Elf* elf = elf_begin(file, next, archive); elf_end(elf)) {
      if (elf_kind(elf) == ELF_K_ELF) read_symbols(elf, totals);
      if (elf_kind(elf) == ELF_K_AR) read_file(file, command, elf, totals);
      next = elf_next(elf);
    }
  }
};

Library load(const char* path) {
  void* handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) give_up(dlerror());
  const Library library{handle};
  library.elf_version(EV_CURRENT);
  return library;
}

void compare(const Library (&libraries)[2], const char* path, Elf_Cmd command) {
  constexpr size_t rounds = 101;
  const int file = open(path, O_RDONLY);
  if (file < 0) give_up("cannot open an input");
  std::vector<double> times[2];
  Totals totals[2];
  for (size_t turn = 0; turn < 2 * rounds; ++turn) {
    const size_t side = turn % 2;
    totals[side] = {};
    const auto start = std::chrono::steady_clock::now();
    libraries[side].read_file(file, command, nullptr, totals[side]);
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    times[side].push_back(time.count());
  }
  close(file);
  if (totals[0] != totals[1] || totals[0].symbols == 0) give_up("no symbols, or different ones");
  for (std::vector<double>& side : times) std::ranges::sort(side);
  const double ours = times[0][rounds / 2];
  const double theirs = times[1][rounds / 2];
  std::printf("| %s | %zu | %s | %.2f | %.2f | %.2fx |\n", basename(path), totals[0].symbols,
              command == ELF_C_READ ? "read" : "mmap", ours, theirs, theirs / ours);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 4) give_up("usage: libelf_bench OURS THEIRS FILE...");
  const Library libraries[] = {load(argv[1]), load(argv[2])};
  if (libraries[0].handle == libraries[1].handle) give_up("the two libraries are the same");
  std::puts("| File | Symbols | Mode | unspool, ms | elfutils, ms | Speed-up |");
  std::puts("|---|--:|---|--:|--:|--:|");
  for (int i = 3; i < argc; ++i) {
    for (const Elf_Cmd command : {ELF_C_READ, ELF_C_READ_MMAP})
      compare(libraries, argv[i], command);
  }
}
