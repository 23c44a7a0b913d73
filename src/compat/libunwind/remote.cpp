#include "compat/libunwind/remote.hpp"

#include "compat/libunwind/proc_info.hpp"
#include "compat/libunwind/register_numbers.hpp"
#include "unwind/tables/local_tables.hpp"

namespace unspool::libunwind {
namespace {

using unwind::Registration;

constexpr uint64_t word_size = sizeof(unw_word_t);

/// The built-in table whose handles the space's walks are given, or null.
const OldAccessors* built_in_accessors(const unw_addr_space& space) {
  for (const OldAccessors* table : shared().built_in_accessors) {
    if (table != nullptr && walks_with(space, *table)) return table;
  }
  return nullptr;
}

}  // namespace

BuiltInTarget* built_in_target(const unw_addr_space& space, void* arg) {
  return built_in_accessors(space) != nullptr ? static_cast<BuiltInTarget*>(arg) : nullptr;
}

Connection Connection::for_walk(unw_addr_space& space, void* arg) {
  const OldAccessors* table = built_in_accessors(space);
  if (table == nullptr || arg == nullptr) return {&space, arg};
  auto* target = static_cast<BuiltInTarget*>(arg);
  process::Memory& memory = target->start_walk();
  return {&space, arg, target, space.accessors.access_mem == table->access_mem ? &memory : nullptr,
          target->code_mask()};
}

unwind::Walker RemoteProcess::walker() {
  unw_addr_space& space = *connection_.space;
  unwind::RuleCache* cache = nullptr;
  if (space.caches()) {
    cache = connection_.target != nullptr ? &connection_.target->rules_for(space) : &space.rules;
  }
  return {architecture(), memory(), *this, cache, code_mask(), this};
}

bool RemoteProcess::read(Address address, std::span<uint8_t> out) {
  if (connection_.bulk_memory != nullptr && connection_.bulk_memory->read(address, out))
    return true;
  if (accessors_.access_mem == nullptr) return succeeded(-UNW_EINVAL);
  while (!out.empty()) {
    const uint64_t skipped = address % word_size;
    unw_word_t word = 0;
    if (!succeeded(accessors_.access_mem(connection_.space, address - skipped, &word, 0,
                                         connection_.arg))) {
      return false;
    }
    const size_t count = std::min(out.size(), word_size - skipped);
    std::memcpy(out.data(), reinterpret_cast<const uint8_t*>(&word) + skipped, count);
    address += count;
    out = out.subspan(count);
  }
  return true;
}

bool RemoteProcess::read(size_t slot, uint64_t& value) {
  const int reg = register_of_slot(slot);
  if (!is_vector(reg)) return succeeded(access_register(reg, value, false));
  unw_fpreg_t whole{};
  if (!succeeded(access_vector(reg, whole, false))) return false;
  value = load<uint64_t>(&whole);
  return true;
}

int RemoteProcess::write_word(Address address, uint64_t value) {
  if (accessors_.access_mem == nullptr) return -UNW_EINVAL;
  return accessors_.access_mem(connection_.space, address, &value, 1, connection_.arg);
}

int RemoteProcess::access_register(int reg, uint64_t& value, bool write) {
  if (accessors_.access_reg == nullptr) return -UNW_EBADREG;
  return accessors_.access_reg(connection_.space, reg, &value, write ? 1 : 0, connection_.arg);
}

int RemoteProcess::access_vector(int reg, unw_fpreg_t& value, bool write) {
  if (accessors_.access_fpreg == nullptr) return -UNW_EBADREG;
  return accessors_.access_fpreg(connection_.space, reg, &value, write ? 1 : 0, connection_.arg);
}

Address RemoteProcess::find_registration_list() {
  unw_word_t list = 0;
  const auto ask = accessors_.get_dyn_info_list_addr;
  return ask != nullptr && ask(connection_.space, &list, connection_.arg) >= 0 ? list : 0;
}

Status RemoteProcess::find_registration(Address address, unwind::RegistrationVisitor visit) {
  const Address list = find_registration_list();
  return list != 0 ? unwind::find_registration(*this, list, address, visit) : dwarf::no_fde;
}

Status RemoteProcess::row_from_info(unw_proc_info_t& info, Address address,
                                    unwind::FoundRow& found) {
  found.lifetime = unwind::Lifetime::permanent;
  // What is ours is taken out, since a put_unwind_info written for the original may free it.
  const auto take = [&] { return std::exchange(info.unwind_info, nullptr); };
  if (info.unwind_info == nullptr) return dwarf::no_fde;
  switch (static_cast<InfoKind>(info.unwind_info_size)) {
    case InfoKind::fde_in_target: {
      UNSPOOL_TRY(fde, records_.fde_at(to_address(take())));
      return fde.range.contains(address) ? found.assign(fde, address) : dwarf::no_fde;
    }
    case InfoKind::module_fde: {
      const auto& [fde, bias] = *static_cast<const ModuleFde*>(take());
      return found.assign(fde, address, bias);
    }
    case InfoKind::file_fde: {
      const auto& fde = *static_cast<const dwarf::Fde*>(take());
      return found.assign(fde, address, info.start_ip - fde.range.start);
    }
    case InfoKind::local_code: {
      take();
      UNSPOOL_CHECK(unwind::LocalTables().find_row(address, found));
      if (found.lifetime != unwind::Lifetime::permanent)
        found.lifetime = unwind::Lifetime::this_step;
      return {};
    }
  }
  if (info.format != UNW_INFO_FORMAT_DYNAMIC) {
    return Error{ErrorKind::bad_version, "the unwind information is not from this library"};
  }
  // The callback has copied the regions into this process.
  process::LocalMemory here;
  unwind::LocalRecords copied(here);
  Registration registration{};
  UNSPOOL_CHECK(registration.read(here, to_address(info.unwind_info)));
  if (!registration.range.contains(address)) return dwarf::no_fde;
  return registration.find_row(arch::host, copied, address, found);
}

Status RemoteProcess::find_row(Address address, unwind::FoundRow& found) {
  unw_proc_info_t info{};
  const int code =
      accessors_.find_proc_info == nullptr
          ? -UNW_ENOINFO
          : accessors_.find_proc_info(connection_.space, address, &info, 1, connection_.arg);
  Status status;
  if (code >= 0) {
    status = row_from_info(info, address, found);
    if (accessors_.put_unwind_info != nullptr) {
      accessors_.put_unwind_info(connection_.space, &info, connection_.arg);
    }
  } else {
    status = find_registration(address, [&](const Registration& registration) {
      return registration.find_row(arch::host, records_, address, found);
    });
    if (!status && code != -UNW_ENOINFO) {
      error_ = code;
      return Error{ErrorKind::system, "find_proc_info failed"};
    }
  }
  if (!status && status.error().kind == ErrorKind::bad_version) error_ = -UNW_EBADVERSION;
  return status;
}

}  // namespace unspool::libunwind
