// What is cached about code never changes a trace, when other code has taken its place.

#include "unwind/route_programs.hpp"

namespace unspool::testing {
namespace {

class ReplacedCode : public RoutePrograms, public ::testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    const bool has_dl_find_object = GetParam();
    if (!has_dl_find_object) hide_dl_find_object();
    built = build({"replaced_code.c", "generated_link.c"}, {"-rdynamic"});
  }

  /// Two plugins that differ only in a frame's size, each of them twice.
  Words build_rivals(const Words& flags) {
    const Words rivals{build_plugin(flags + Words{"-DPADDING=200"}),
                       build_plugin(flags + Words{"-DPADDING=360"})};
    return rivals + rivals;
  }

  std::string built;
};

INSTANTIATE_TEST_SUITE_P(, ReplacedCode, ::testing::Bool(), [](const auto& tested) {
  return tested.param ? "WithDlFindObject" : "WithoutDlFindObject";
});

TEST_P(ReplacedCode, APluginReplacesAnother) {
  for (const Words& identity : {build_id, no_build_id}) {
    SCOPED_TRACE(identity[0]);
    const Words rivals = build_rivals(identity);
    passes(Words{built, "plugins"} + rivals);
    passes(Words{built, "plugins_in_new_namespaces"} + rivals);
  }
}

TEST_P(ReplacedCode, APluginWithoutTablesReplacesAnother) {
  const Words rivals = build_rivals(no_build_id + no_tables);
  passes(Words{built, "plugins_without_tables"} + rivals);
  passes({built, "plugin_with_and_without_tables", build_plugin(no_build_id), rivals[0]});
}

TEST_P(ReplacedCode, AGuessFromBeforeAPluginWasWholeIsNotKept) {
  const std::string resolver = source_path("tests/unwind/programs/walking_resolver.c");
  // Or the program's own links would take the place of the plugin's.
  passes({built, "plugin_walked_while_loading", build_plugin({resolver, "-Wl,-Bsymbolic"})});
}

TEST_P(ReplacedCode, GeneratedCodeAndAPluginReplaceEachOther) {
  for (const Words& identity : {build_id, no_build_id}) {
    SCOPED_TRACE(identity[0]);
    passes({built, "plugin_and_generated_code", build_plugin(identity)});
  }
}

TEST_P(ReplacedCode, GeneratedCodeIsRegisteredAnew) {
  for (const char* others : {"0", "1000"}) passes({built, "registered_again", others});
  passes({built, "guessed_then_registered"});
}

}  // namespace
}  // namespace unspool::testing
