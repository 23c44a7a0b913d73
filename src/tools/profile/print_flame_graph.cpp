#include <algorithm>

#include "base/hash.hpp"
#include "tools/profile/flame_graph_script.hpp"
#include "tools/profile/numbers.hpp"
#include "tools/profile/print.hpp"

namespace unspool::tools {
namespace {

/// In pixels. A browser that runs the script makes the image as wide as its window.
constexpr int image_width = 1200;
constexpr int margin = 10;
constexpr int row_height = 17;
constexpr int line_height = 16;
constexpr double letter_width = 7.25;

/// More would make a browser slow. The narrowest are left out.
constexpr size_t max_frames = 50'000;
constexpr size_t longest_name = 1024;

constexpr std::string_view style = R"(
text { font: 12px "DejaVu Sans Mono", Menlo, Consolas, monospace; fill: #1c1c1c; white-space: pre }
#title { font-size: 15px; font-weight: bold }
.note { fill: #555 }
#frames g { cursor: pointer }
#frames text { pointer-events: none }
#frames g:hover rect { stroke: #000; stroke-width: 1 }
#frames .outer { opacity: 0.55 }
#frames .match rect { fill: #f54fd0 }
input, button { font: 12px sans-serif; height: 22px; box-sizing: border-box; margin-left: 6px }
)";

struct Paint {
  Origin origin;
  std::string_view legend;
  /// Red, green and blue. Each name gets its own blend of the two.
  uint32_t one;
  uint32_t other;
};

constexpr Paint paints[] = {{Origin::program, "program", 0xf5853f, 0xfcc04e},
                            {Origin::library, "libraries", 0x6fb1ee, 0xa3d3f7},
                            {Origin::system_library, "C and C++ run time", 0x97aab8, 0xbfcdd6},
                            {Origin::interpreted, "Python", 0x6cc46f, 0xb0dd7c},
                            {Origin::generated, "generated code", 0xb99be8, 0xd6bdf2},
                            {Origin::thread, "threads", 0xe2ded6, 0xe2ded6},
                            {Origin::mark, "frames missing", 0xf07c7c, 0xf07c7c}};

std::string colour_of(Origin origin, std::string_view name) {
  const Paint& paint = *std::ranges::find(paints, origin, &Paint::origin);
  const uint64_t share = mix(0, as_bytes(name)) >> 56;
  const auto blend = [&](int shift) {
    return ((paint.one >> shift & 255) * share + (paint.other >> shift & 255) * (255 - share)) /
           255;
  };
  return formatted("#{:02x}{:02x}{:02x}", blend(16), blend(8), blend(0));
}

/// Takes printable text, and keeps it text.
std::string escaped(std::string_view text) {
  std::string result;
  for (; !text.empty(); text.remove_prefix(1)) {
    // XML has no way to hold these two characters.
    if (text.starts_with("\xef\xbf\xbe") || text.starts_with("\xef\xbf\xbf")) {
      result += "\xef\xbf\xbd";
      text.remove_prefix(2);
    } else if (text[0] == '&') {
      result += "&amp;";
    } else if (text[0] == '<') {
      result += "&lt;";
    } else if (text[0] == '>') {
      result += "&gt;";
    } else {
      result += text[0];
    }
  }
  return result;
}

size_t letters_in(double pixels) {
  return static_cast<size_t>(std::max(pixels / letter_width, 0.0));
}

class FlameGraph {
 public:
  FlameGraph(Writer& out, const Profile& profile, const CallTree& tree)
      : out_(out), profile_(profile), tree_(tree) {}

  void print() {
    std::vector<std::string> notes = summary_of(profile_);
    if (const size_t left_out = choose_frames(); left_out != 0) {
      notes.push_back(formatted("{} with under {} each are not drawn; the other formats have them",
                                counted(left_out, "frame"), counted(least_samples_, "sample")));
    }
    const std::vector<std::string> lines = wrap(notes);
    const int top = 84 + static_cast<int>(lines.size()) * line_height;
    const int height = top + static_cast<int>(rows_ + 1) * row_height + margin;
    out_.text(formatted(R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{}" height="{}">
<style>{}</style>
<rect width="100%" height="100%" fill="#fff"/>
<text id="title" x="{}" y="23">{}</text>
)",
                        image_width, height, style, margin,
                        escaped(shortened(profile_.title, 84))));
    int y = 44;
    for (const std::string& line : lines) {
      out_.text(formatted("<text class=\"note\" x=\"{}\" y=\"{}\">{}</text>\n", margin, y,
                          escaped(line)));
      y += line_height;
    }
    print_legend(y + 4);
    print_frames(top);
    out_.text("<script><![CDATA[").text(flame_graph_script).text("]]></script>\n</svg>\n");
  }

 private:
  /// Returns how many are left out.
  size_t choose_frames() {
    std::vector<uint64_t> totals;
    totals.reserve(tree_.nodes.size());
    for (const CallTree::Node& node : tree_.nodes) totals.push_back(node.total);
    std::ranges::sort(totals, std::greater());
    if (totals.size() > max_frames) least_samples_ = totals[max_frames] + 1;
    size_t left_out = 0;
    for (const CallTree::Node& node : tree_.nodes) {
      if (node.total < least_samples_) ++left_out;
      if (node.total >= least_samples_) rows_ = std::max(rows_, node.depth + 1);
    }
    return left_out;
  }

  static std::vector<std::string> wrap(const std::vector<std::string>& notes) {
    const size_t room = letters_in(image_width - 2 * margin);
    std::vector<std::string> lines;
    for (std::string_view rest : notes) {
      for (size_t end = 0; rest.size() > room && (end = rest.rfind(' ', room)) != rest.npos;
           rest.remove_prefix(end + 1))
        lines.emplace_back(rest.substr(0, end));
      lines.emplace_back(rest);
    }
    return lines;
  }

  void print_legend(int y) {
    double x = margin;
    for (const Paint& paint : paints) {
      if (std::ranges::find(tree_.nodes, paint.origin, &CallTree::Node::origin) ==
          tree_.nodes.end())
        continue;
      out_.text(formatted(R"(<rect x="{}" y="{}" width="12" height="12" fill="{}"/>)"
                          "<text x=\"{}\" y=\"{}\">{}</text>\n",
                          x, y - 10, colour_of(paint.origin, paint.legend), x + 17, y,
                          paint.legend));
      x += 36 + letter_width * static_cast<double>(paint.legend.size());
    }
    out_.text(formatted(R"(<text id="details" class="note" x="{}" y="{}">)", margin, y + 24))
        .text("Each function is drawn below its caller, as wide as its share.</text>\n");
  }

  void print_frames(int top) {
    out_.text(formatted("<svg id=\"frames\" x=\"{}\" y=\"{}\" width=\"{}\">\n", margin, top,
                        image_width - 2 * margin));
    print_frame("all", Origin::thread, 0, 0, profile_.samples());
    // For each depth, where its next frame starts.
    std::vector<uint64_t> starts = {0};
    for (const CallTree::Node& node : tree_.nodes) {
      starts.resize(node.depth + 1);
      const uint64_t start = std::exchange(starts.back(), starts.back() + node.total);
      starts.push_back(start);
      if (node.total >= least_samples_)
        print_frame(tree_.names[node.name], node.origin, node.depth + 1, start, node.total);
    }
    out_.text("</svg>\n");
  }

  void print_frame(std::string_view name, Origin origin, uint32_t row, uint64_t start,
                   uint64_t samples) {
    const double x = percent(start, profile_.samples());
    const double width = row == 0 ? 100 : percent(samples, profile_.samples());
    const size_t room = letters_in(width / 100 * (image_width - 2 * margin) - 6);
    out_.text(formatted(R"(<g data-start="{}" data-samples="{}"><title>{} ({}, {:.2f}%)</title>)"
                        R"(<rect x="{:.4f}%" y="{}" width="{:.4f}%" height="16" fill="{}"/>)"
                        "<text x=\"{:.4f}%\" dx=\"3\" y=\"{}\">{}</text></g>\n",
                        start, samples, escaped(shortened(name, longest_name)),
                        counted(samples, "sample"), width, x, row * row_height, width,
                        colour_of(origin, name), x, row * row_height + 12,
                        room < 3 ? "" : escaped(shortened(name, room))));
  }

  Writer& out_;
  const Profile& profile_;
  const CallTree& tree_;
  uint64_t least_samples_ = 1;
  uint32_t rows_ = 0;
};

}  // namespace

void print_flame_graph(Writer& out, const Profile& profile, const CallTree& tree) {
  FlameGraph(out, profile, tree).print();
}

}  // namespace unspool::tools
