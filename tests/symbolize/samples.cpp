#include "symbolize/samples.hpp"

#include <sstream>

#include "base/text.hpp"

namespace unspool::testing {

std::string sample(const std::string& name) {
  return source_path("tests/symbolize/programs/" + name);
}

std::string place_of(const std::string& file, const std::string& mark) {
  const Lines lines = lines_of(read_file(sample(file)));
  for (size_t index = 0; index < lines.size(); ++index) {
    if ((lines[index] + " ").find("at:" + mark + " ") == std::string::npos) continue;
    return file + ":" + std::to_string(index + 1);
  }
  throw std::runtime_error(file + " has no mark " + mark);
}

std::string shell(const Workspace& workspace, const std::string& script) {
  return output_of({"sh", "-ec", script},
                   {.environment = {"P=" + source_path("tests/symbolize/programs"),
                                    "SHOP=" + sample("shop.cpp") + " " + sample("stock.cpp"),
                                    "UNSPOOL=" + staged_path("bin/unspool")},
                    .directory = workspace.root()});
}

std::map<std::string, uint64_t> symbols_of(const std::string& path) {
  std::map<std::string, uint64_t> symbols;
  for (const std::string& line : lines_of(output_of({"llvm-nm", "-P", "--defined-only", path}))) {
    std::string name;
    char kind = 0;
    uint64_t value = 0;
    std::istringstream(line) >> name >> kind >> std::hex >> value;
    symbols[name] = value;
  }
  return symbols;
}

std::map<std::string, Lines> shop_answers() {
  return {
      {"probe_nested",
       {"int shop::tax<int>(int) " + place_of("shop.hpp", "tax"),
        "shop::gross(int) " + place_of("shop.cpp", "gross"),
        "shop::Cart::add(int) " + place_of("shop.cpp", "add")}},
      {"probe_internal", {"shop::discount(int) " + place_of("shop.cpp", "discount")}},
      {"probe_local", {"shop::checkout(int)::Till::ring(int) " + place_of("shop.cpp", "ring")}},
      {"probe_second_unit",
       {"shop::count_stock(int) " + place_of("stock.cpp", "count_stock"),
        "shop::restock(int) " + place_of("stock.cpp", "restock")}},
  };
}

std::string describe(const symbolize::Call& frame) {
  const std::string function(frame.function);
  if (frame.file.empty()) return function + " [" + std::string(frame.problem) + "]";
  return function + " " + std::string(base_name(frame.file)) + ":" + std::to_string(frame.line);
}

void expect_same_calls(symbolize::Binary& binary, symbolize::Binary& index) {
  const auto calls_at = [](symbolize::Binary& file, FileAddress address) {
    Lines calls;
    EXPECT_TRUE(file.calls_at(address, [&](const symbolize::Call& call) {
      for (const std::string_view text : {call.function, call.linkage_name, call.file})
        calls.emplace_back(text);
      calls.push_back(std::to_string(call.line));
    }));
    return calls;
  };
  const AddressRange code = binary.layout().code();
  ASSERT_FALSE(code.empty());
  for (FileAddress address = code.start; address < code.end; ++address)
    ASSERT_EQ(calls_at(index, address), calls_at(binary, address)) << std::hex << address;
}

Namer::Namer(Lines debug_folders, std::string sysroot)
    : folders_(std::move(debug_folders)),
      folder_views_(folders_.begin(), folders_.end()),
      sysroot_(std::move(sysroot)),
      symbolizer_({folder_views_, sysroot_, this}) {}

symbolize::Binary& Namer::open(const std::string& path) {
  symbolize::Binary*& binary = binaries_[path];
  if (binary == nullptr) {
    const auto opened = symbolizer_.open(path.c_str());
    if (!opened) throw std::runtime_error(path + ": " + opened.error().message);
    binary = *opened;
  }
  return *binary;
}

Lines Namer::frames(const std::string& path, FileAddress address) {
  Lines lines;
  symbolize::Binary& binary = open(path);
  EXPECT_TRUE(binary.calls_at(binary.address_of_offset(address), [&](const symbolize::Call& frame) {
    lines.push_back(describe(frame));
  }));
  return lines;
}

Lines Namer::frames(const process::Module& module, Address address) {
  Lines lines;
  symbolizer_.calls_at(module, address,
                       [&](const symbolize::Call& frame) { lines.push_back(describe(frame)); });
  return lines;
}

std::map<std::string, Lines> Namer::probes(const std::string& path, const std::string& symbols) {
  std::map<std::string, Lines> answers;
  for (const auto& [name, address] : symbols_of(symbols)) {
    if (name.starts_with("probe_")) answers[name] = frames(path, address);
  }
  return answers;
}

void Namer::warn(std::string_view path, const Error& cause) {
  const std::string text = std::string(base_name(path)) + ": " + cause.message;
  if (std::ranges::find(warnings, text) == warnings.end()) warnings.push_back(text);
}

}  // namespace unspool::testing
