#include "process/live/live_memory.hpp"

#include <sys/uio.h>

#include <algorithm>
#include <cerrno>

#include "process/maps.hpp"

namespace unspool::process {

long copy_from_process(int thread, Address address, std::span<uint8_t> out) {
  const iovec local{out.data(), out.size()};
  const iovec remote{to_pointer(address), out.size()};
  return sys::call(SYS_process_vm_readv, thread, &local, 1, &remote, 1, 0);
}

size_t LiveMemory::fetch(Address address, std::span<uint8_t> out) {
  if (file_.descriptor() < 0) {
    const long count = copy_from_process(thread_, address, out);
    if (count >= 0) return static_cast<size_t>(count);
    if (count != -ENOSYS && count != -EPERM) return 0;
    FixedString<48> path;
    write_proc_folder(path, thread_).text("mem");
    Result<sys::File> file = sys::File::open(path.c_str());
    if (!file) return 0;
    file_ = std::move(*file);
  }
  const long count = sys::call(SYS_pread64, file_.descriptor(), out.data(), out.size(), address);
  return count < 0 ? 0 : static_cast<size_t>(count);
}

size_t LiveMemory::fetch_pieces(std::span<const Piece> pieces) {
  constexpr size_t batch_size = 128;
  iovec local[batch_size];
  iovec remote[batch_size];
  size_t done = 0;
  while (done < pieces.size()) {
    const std::span<const Piece> batch =
        pieces.subspan(done, std::min(batch_size, pieces.size() - done));
    for (size_t index = 0; index < batch.size(); ++index) {
      local[index] = {batch[index].out.data(), batch[index].out.size()};
      remote[index] = {to_pointer(batch[index].address), batch[index].out.size()};
    }
    long left =
        sys::call(SYS_process_vm_readv, thread_, local, batch.size(), remote, batch.size(), 0);
    for (const Piece& piece : batch) {
      left -= static_cast<long>(piece.out.size());
      if (left < 0) return done;
      ++done;
    }
  }
  return done;
}

}  // namespace unspool::process
