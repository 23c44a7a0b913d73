#include "tools/debuginfod.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/writer.hpp"
#include "tools/formatted.hpp"

namespace unspool::tools {
namespace {

using FileKind = symbolize::SearchHooks::FileKind;

// libdebuginfod's interface, spelled out so that building needs none of its files.
struct Connection;
using Progress = int(Connection*, long done, long total);
using Find = int(Connection*, const unsigned char* id, int id_size, char** path);

/// What is being fetched, and whether a progress line about it is on the terminal.
struct Download {
  std::string label;
  bool is_shown = false;
};
thread_local Download download;

constexpr const char* clear_line = "\r\033[K";

int show_progress(Connection* /*connection*/, long done, long total) {
  constexpr double mebibyte = 1 << 20;
  const auto size = [&](long bytes) { return static_cast<double>(bytes) / mebibyte; };
  const std::string amount =
      total > 0 ? formatted(": {:.1f} of {:.1f} MiB", size(done), size(total)) : "";
  std::fputs(formatted("{}Downloading {}{}", clear_line, download.label, amount).c_str(), stderr);
  download.is_shown = true;
  return 0;
}

}  // namespace

class Debuginfod::Client {
 public:
  Client() : library_(dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL)) {
    if (library_ == nullptr) throw InputError(dlerror());
    end_ = function<void(Connection*)>("debuginfod_end");
    find_debug_file_ = function<Find>("debuginfod_find_debuginfo");
    find_executable_ = function<Find>("debuginfod_find_executable");
    const auto set_progress = function<void(Connection*, Progress*)>("debuginfod_set_progressfn");
    connection_ = function<Connection*()>("debuginfod_begin")();
    if (connection_ == nullptr) throw InputError("libdebuginfod failed to start");
    if (isatty(STDERR_FILENO) != 0) set_progress(connection_, show_progress);
  }
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() { end_(connection_); }

  std::string fetch(FileKind kind, Bytes id, const Warn& warn) {
    const bool is_debug_file = kind == FileKind::debug_file;
    FixedString<256> label;
    label.text(is_debug_file ? "debug file " : "executable ").hex_bytes(id);
    download = {std::string(label.view())};

    char* found = nullptr;
    const int answer = (is_debug_file ? find_debug_file_ : find_executable_)(
        connection_, id.data(), static_cast<int>(id.size()), &found);
    if (download.is_shown) std::fputs(clear_line, stderr);
    if (answer < 0) {
      if (answer != -ENOENT) {
        warn(formatted("debuginfod: {}: {}", label.view(), std::strerror(-answer)));
      }
      return {};
    }
    close(answer);
    const std::unique_ptr<char, decltype(&std::free)> path(found, std::free);
    return path.get();
  }

 private:
  template <class Signature>
  Signature* function(const char* name) const {
    void* address = dlsym(library_, name);
    if (address == nullptr) throw InputError(formatted("libdebuginfod lacks {}", name));
    return reinterpret_cast<Signature*>(address);
  }

  /// Never closed: the libraries that it loads leave clean-up handlers behind.
  void* library_;
  Connection* connection_ = nullptr;
  void (*end_)(Connection*) = nullptr;
  Find* find_debug_file_ = nullptr;
  Find* find_executable_ = nullptr;
};

Debuginfod::Debuginfod(Warn warn) : warn_(std::move(warn)) {}
Debuginfod::~Debuginfod() = default;

std::string Debuginfod::fetch(FileKind kind, const elf::BuildId& build_id) {
  const char* servers = std::getenv("DEBUGINFOD_URLS");
  if (servers == nullptr || *servers == '\0' || build_id.empty()) return {};
  if (!std::exchange(tried_to_load_, true)) {
    try {
      client_ = std::make_unique<Client>();
    } catch (const InputError& failure) {
      warn_(formatted("DEBUGINFOD_URLS is ignored: {}", failure.what()));
    }
  }
  return client_ ? client_->fetch(kind, build_id.bytes(), warn_) : std::string();
}

}  // namespace unspool::tools
