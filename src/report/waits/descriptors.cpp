#include "report/waits/descriptors.hpp"

#include <climits>

#include "base/equal_span.hpp"
#include "base/lines.hpp"
#include "base/writer.hpp"
#include "process/maps.hpp"

namespace unspool::report {
namespace {

struct Socket {
  uint64_t inode;
  Wait* wait;
};

/// A file of /proc/PID/net, and which field of its lines is the socket's inode.
struct SocketTable {
  std::string_view file;
  std::string_view protocol;
  size_t inode_field;
};

constexpr SocketTable socket_tables[] = {{"unix", "Unix", 6},
                                         {"tcp", "TCP", 9},
                                         {"tcp6", "TCP", 9},
                                         {"udp", "UDP", 9},
                                         {"udp6", "UDP", 9}};

std::string_view take_field(std::string_view& line) {
  line = drop_chars(line, line.find_first_not_of(' '));
  return take_until(line, ' ');
}

void print_ipv6(Writer& out, const std::array<uint8_t, 16>& bytes) {
  const auto group = [&](size_t index) { return byte_swap(load<uint16_t>(&bytes[2 * index])); };
  AddressRange zeros;
  for (size_t start = 0, end = 0; start < 8; start = ++end) {
    while (end < 8 && group(end) == 0) ++end;
    if (end - start > std::max<uint64_t>(zeros.size(), 1)) zeros = {start, end};
  }
  out.character('[');
  for (size_t index = 0; index < 8; ++index) {
    if (!zeros.contains(index)) {
      out.text(index == 0 || index == zeros.end ? "" : ":").hex(group(index));
    } else if (index == zeros.start) {
      out.text("::");
    }
  }
  out.character(']');
}

/// The tables spell an address as words in the machine's order, and then the port.
void print_endpoint(Writer& out, std::string_view endpoint) {
  const std::string_view digits = take_until(endpoint, ':');
  std::array<uint8_t, 16> bytes{};
  for (size_t word = 0; word < 4; ++word) {
    const auto value =
        static_cast<uint32_t>(parse_number(first_chars(drop_chars(digits, 8 * word), 8), 16));
    std::memcpy(&bytes[4 * word], &value, sizeof value);
  }
  if (digits.size() > 8) {
    print_ipv6(out, bytes);
  } else {
    for (size_t index = 0; index < 4; ++index)
      out.text(index == 0 ? "" : ".").decimal(bytes[index]);
  }
  out.character(':').decimal(parse_number(endpoint, 16));
}

void print_socket(Writer& out, const SocketTable& table, std::string_view line,
                  std::string_view path) {
  out.text(table.protocol).text(" socket");
  if (table.file == "unix") {
    out.text(path.empty() ? "" : " ").text(path);
    return;
  }
  take_field(line);
  print_endpoint(out.character(' '), take_field(line));
  if (const std::string_view peer = take_field(line); !peer.ends_with(":0000"))
    print_endpoint(out.text(" to "), peer);
}

void describe_sockets(std::string_view folder, std::span<Socket> sockets, Arena& arena) {
  std::ranges::sort(sockets, {}, &Socket::inode);
  size_t left = sockets.size();
  for (const SocketTable& table : socket_tables) {
    if (left == 0) return;
    FixedString<64> path;
    path.text(folder).text("net/").text(table.file);
    const Result<sys::File> file = sys::File::open(path.c_str());
    if (!file) continue;
    static_cast<void>(for_each_line(*file, [&](std::string_view line) {
      std::string_view rest = line;
      for (size_t field = 0; field < table.inode_field; ++field) take_field(rest);
      const uint64_t inode = parse_number(take_field(rest), 10);
      for (const Socket& socket : equal_span(sockets, inode, &Socket::inode)) {
        FixedString<256> text;
        print_socket(text, table, line, rest);
        socket.wait->target = arena.copy(text.view()).value_or({});
        if (left != 0) --left;
      }
      return left != 0;
    }));
  }
}

}  // namespace

void describe_descriptors(int proc_id, std::span<Wait* const> waits, Arena& arena) {
  constexpr std::string_view socket_start = "socket:[";
  FixedString<48> folder;
  PageVector<Socket> sockets;
  for (Wait* wait : waits) {
    if (!wait->descriptor) continue;
    if (folder.view().empty()) process::write_proc_folder(folder, proc_id);
    FixedString<64> link;
    link.text(folder.view()).text("fd/").signed_decimal(*wait->descriptor);
    char buffer[PATH_MAX];
    wait->target = arena.copy(sys::read_link(link.c_str(), buffer).value_or({})).value_or({});
    if (wait->target.starts_with(socket_start))
      static_cast<void>(sockets.push_back(
          {parse_number(drop_chars(wait->target, socket_start.size()), 10), wait}));
  }
  describe_sockets(folder.view(), sockets.span(), arena);
}

}  // namespace unspool::report
