// Prints the throw site of an exception after it has been passed on as argv[1] says.

#include <atomic>
#include <future>
#include <iostream>
#include <stdexcept>
#include <string>
#include <thread>
#include <unspool/stacktrace.hpp>
#include <vector>

#define FRAME __attribute__((noinline))

static volatile int sink;
static std::atomic<int> alive;

struct Counted {
  Counted() { ++alive; }
  ~Counted() { --alive; }
};

FRAME void throw_counted() { throw Counted(); }
FRAME void throw_number() { throw 7; }
FRAME void ask_library() { sink = std::stoi(sink == 0 ? "hat" : "1"); }

FRAME void pass_on() {
  try {
    throw_counted();
  } catch (...) {
    throw;
  }
}

FRAME void throw_meanwhile() {
  try {
    throw_counted();
  } catch (...) {
    try {
      throw_number();
    } catch (int) {
      sink = 1;
    }
    throw;
  }
}

static uintptr_t site_of_current() {
  uintptr_t address = 0;
  unspool_capture_current_exception(&address, 1);
  return address;
}

/// Keeps many exceptions alive on several threads; true if each still has its own site.
static bool keep_many() {
  std::vector<std::pair<std::exception_ptr, uintptr_t>> kept;
  for (int index = 0; index < 5000; ++index) {
    try {
      index % 2 == 0 ? throw_counted() : throw_number();
    } catch (...) {
      if (index % 3 != 0) kept.emplace_back(std::current_exception(), site_of_current());
    }
  }
  for (const auto& [exception, site] : kept) {
    try {
      std::rethrow_exception(exception);
    } catch (...) {
      if (site == 0 || site_of_current() != site) return false;
    }
  }
  return kept[0].second != kept[1].second;
}

int main(int, char** argv) {
  const std::string how = argv[1];
  try {
    if (how == "plain") throw_number();
    if (how == "library") ask_library();
    if (how == "rethrow") pass_on();
    if (how == "nested") throw_meanwhile();
    if (how == "future") std::async(std::launch::async, throw_counted).get();
    if (how == "many") {
      auto other = std::async(std::launch::async, keep_many);
      if (!keep_many() || !other.get()) return 3;
    }
  } catch (...) {
    std::cout << unspool::stacktrace::from_current_exception();
  }
  return site_of_current() != 0 ? 1 : alive != 0 ? 2 : 0;
}
