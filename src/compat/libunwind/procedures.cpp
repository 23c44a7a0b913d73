// What is known of the procedure at an address: its range, its name and its file.

#include "compat/libunwind/cursor.hpp"
#include "compat/libunwind/debug_frames.hpp"
#include "compat/libunwind/local.hpp"
#include "compat/libunwind/proc_info.hpp"
#include "compat/libunwind/registered.hpp"
#include "unwind/fast/capture.hpp"
#include "unwind/guess/code_patterns.hpp"

using namespace unspool;
using namespace unspool::libunwind;

namespace {

using unwind::Registration;
using unwind::SearchTable;

[[gnu::noinline]] int describe_remote(const Connection& connection, Address address,
                                      unw_proc_info_t& info) {
  RemoteProcess process(connection);
  const Status registered = process.find_registration(address, [&](const Registration& found) {
    return describe_registered(found, process.records(), address, info);
  });
  if (!unwind::is_not_found(registered)) return process.explain(code_of(registered));
  const auto find = connection.space->accessors.find_proc_info;
  return find != nullptr ? find(connection.space, address, &info, 0, connection.arg) : -UNW_ENOINFO;
}

int get_info(const Connection& connection, Address address, unw_proc_info_t& info) {
  // The callback may be built for a longer structure than our caller is.
  unw_proc_info_t whole{};
  const int code = connection.space == nullptr
                       ? local::find_proc_info(nullptr, address, &whole, 0, nullptr)
                       : describe_remote(connection, address, whole);
  if (code < 0) clear(whole);
  std::memcpy(&info, &whole, offsetof(unw_proc_info_t, extra));
  return std::min(code, 0);
}

/// Holds a program's callback to the promises that our own keep.
int call_for_name(decltype(unw_accessors_t::get_proc_name) callback, const Connection& connection,
                  Address address, const NameOutput& out) {
  if (callback == nullptr) return out.fail();
  char spare = 0;
  char* buffer = out.size != 0 ? out.buffer : &spare;
  const size_t size = std::max<size_t>(out.size, 1);
  buffer[0] = '\0';
  const int code = callback(connection.space, address, buffer, size, out.offset, connection.arg);
  if (code < 0 && code != -UNW_ENOMEM) return out.fail(code);
  buffer[size - 1] = '\0';
  return code < 0 || out.size == 0 ? -UNW_ENOMEM : 0;
}

int name_procedure(const Connection& connection, Address address, const NameOutput& out) {
  if (connection.space == nullptr) {
    return local::get_proc_name(nullptr, address, out.buffer, out.size, out.offset, nullptr);
  }
  return [&]() __attribute__((noinline)) {
    RemoteProcess process(connection);
    int code = 0;
    const Status registered = process.find_registration(address, [&](const Registration& found) {
      return name_registered(found, process, address, out, code);
    });
    return registered
               ? code
               : call_for_name(connection.space->accessors.get_proc_name, connection, address, out);
  }();
}

int name_frame(const Connection& connection, Address address, const NameOutput& out) {
  return connection.space == nullptr ? local::name_frame(address, out)
                                     : name_procedure(connection, address, out);
}

int name_file(const Connection& connection, Address address, const NameOutput& out) {
  if (connection.space == nullptr) {
    return local::get_elf_filename(nullptr, address, out.buffer, out.size, out.offset, nullptr);
  }
  // A built-in table has eight slots, so the space's ninth is junk.
  if (BuiltInTarget* target = built_in_target(*connection.space, connection.arg)) {
    return target->find_file_name(connection.space, address, out);
  }
  return call_for_name(connection.space->accessors.get_elf_filename, connection, address, out);
}

/// Looks `address` up, and gives the offset of `ip`.
template <auto find>
int name_at(const Connection& connection, Address address, Address ip, const NameOutput& out) {
  unw_word_t offset = 0;
  const int code = find(connection, address, {out.buffer, out.size, &offset});
  if (out.offset != nullptr && (code == 0 || code == -UNW_ENOMEM)) {
    *out.offset = offset + (ip - address);
  }
  return code;
}

Connection connect(unw_addr_space_t space, void* arg) {
  return space->is_local ? Connection{} : Connection{space, arg};
}

Status search(RemoteProcess& process, const SearchTable& table, process::Memory& table_memory,
              Address ip, Address global_pointer, bool need_unwind_info, unw_proc_info_t& info) {
  UNSPOOL_TRY(placed, table.find(table_memory, process.records(), ip));
  describe(placed.fde, 0, global_pointer, process, info);
  if (need_unwind_info) attach(info, InfoKind::fde_in_target, placed.address);
  return {};
}

}  // namespace

int unw_get_proc_info(unw_cursor_t* opaque, unw_proc_info_t* info) {
  Cursor& cursor = cursor_of(opaque);
  cursor.is_described = true;
  return get_info(cursor.remote, cursor.lookup_address(), *info);
}

int unw_get_proc_info_by_ip(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t* info,
                            void* arg) {
  return get_info(connect(space, arg), ip, *info);
}

int unw_get_proc_name(unw_cursor_t* opaque, char* buffer, size_t size, unw_word_t* offset) {
  Cursor& cursor = cursor_of(opaque);
  const NameOutput out{buffer, size, offset};
  const Address ip = cursor.frame.pc;
  // A signal's trampoline or a fiber's exit is returned to at its first instruction.
  if (cursor.is_local()) [[likely]] {
    const unwind::FrameAddress address = cursor.is_first || cursor.frame.is_interrupted()
                                             ? cursor.frame.address()
                                             : unwind::last_address({&ip, 1}, cursor.frame.pc_kind);
    return name_at<name_frame>(cursor.remote, address.for_lookup(), ip, out);
  }
  // Reading another process's code is slow, so that is the last resort.
  const int code = name_at<name_frame>(cursor.remote, cursor.lookup_address(), ip, out);
  const auto follows_no_call = [ip](const unwind::Walker& walker) {
    return unwind::follows_call(arch::host, walker.memory, ip) == false ? 1 : 0;
  };
  const bool may_start_at_ip = code == -UNW_ENOINFO && !cursor.frame.is_interrupted() &&
                               with_walker(cursor, follows_no_call) == 1;
  return may_start_at_ip ? name_at<name_frame>(cursor.remote, ip, ip, out) : code;
}

int unw_get_proc_name_by_ip(unw_addr_space_t space, unw_word_t ip, char* buffer, size_t size,
                            unw_word_t* offset, void* arg) {
  return name_at<name_procedure>(connect(space, arg), ip, ip, {buffer, size, offset});
}

int unw_get_elf_filename(unw_cursor_t* opaque, char* buffer, size_t size, unw_word_t* offset) {
  const Cursor& cursor = cursor_of(opaque);
  return name_at<name_file>(cursor.remote, cursor.lookup_address(), cursor.frame.pc,
                            {buffer, size, offset});
}

int unw_get_elf_filename_by_ip(unw_addr_space_t space, unw_word_t ip, char* buffer, size_t size,
                               unw_word_t* offset, void* arg) {
  return name_at<name_file>(connect(space, arg), ip, ip, {buffer, size, offset});
}

int unw_search_table(unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t* description,
                     unw_proc_info_t* info, int need_unwind_info, void* arg) {
  RemoteProcess process({&resolve(space), arg});
  if (is_table_of_file(*description))
    return code_of(search_file(*description, process, ip, need_unwind_info != 0, *info));
  const Registration registration = Registration::copy_of(description);
  const Result<SearchTable> table = registration.search_table();
  if (!table) return code_of(table.error());
  process::LocalMemory here;
  const bool table_is_here = registration.format == Registration::Format::table;
  return process.explain(
      code_of(search(process, *table, table_is_here ? static_cast<process::Memory&>(here) : process,
                     ip, registration.global_pointer, need_unwind_info != 0, *info)));
}

int unw_get_proc_info_in_range(unw_word_t start_ip, unw_word_t end_ip, unw_word_t header,
                               unw_word_t /*header_size*/, unw_word_t /*exidx*/,
                               unw_word_t /*exidx_size*/, unw_addr_space_t space, unw_word_t ip,
                               unw_proc_info_t* info, int need_unwind_info, void* arg) {
  if (ip < start_ip || ip >= end_ip || header == 0) return -UNW_ENOINFO;
  RemoteProcess process({&resolve(space), arg});
  const Result<SearchTable> table = SearchTable::from_header(process, header);
  return process.explain(
      code_of(table ? search(process, *table, process, ip, 0, need_unwind_info != 0, *info)
                    : table.error()));
}
