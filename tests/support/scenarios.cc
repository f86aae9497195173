#include "tests/support/scenarios.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdlib>

#include "core/input/documents.h"
#include "core/input/files.h"
#include "scenario/document.h"
#include "study/run/run.h"

namespace orrery::test {

Value document(const std::string& yaml, const std::vector<std::string>& assignments) {
  Value merged = Value::map();
  scenario::overlay(merged, parse_yaml(yaml, {"test.yaml", ""}));
  for (const std::string& assignment : assignments) scenario::overlay(merged, scenario::parse_assignment(assignment));
  return merged;
}

Result run(const std::string& yaml, const std::vector<std::string>& assignments) {
  return study::run(scenario::read_scenario(document(yaml, assignments)));
}

std::string error_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  } catch (const DeadlockError& error) {
    return error.what();
  }
  return "no error";
}

std::string error_of(const std::string& yaml, const std::vector<std::string>& assignments) {
  return error_of([&] { run(yaml, assignments); });
}

std::vector<std::string> warning_codes(const Result& result) {
  std::vector<std::string> codes;
  codes.reserve(result.warnings.size());
  for (const Warning& warning : result.warnings) codes.push_back(warning.code);
  return codes;
}

::testing::Matcher<Time> near(Time expected, double share) {
  const Time slack = expected.scaled(share);
  return ::testing::AllOf(::testing::Ge(expected - slack), ::testing::Le(expected + slack));
}

Scratch::Scratch() {
  std::string name = (std::filesystem::temp_directory_path() / "orrery-test-XXXXXX").string();
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make a scratch folder");
  folder_ = name;
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

std::string Scratch::write(const std::string& name, const std::string& contents) const {
  std::filesystem::create_directories((folder_ / name).parent_path());
  write_file(path(name), contents);
  return path(name);
}

Outcome shell(const Scratch& folder, const std::string& command) {
  const std::string programs = std::filesystem::path(ORRERY_PROGRAM).parent_path().string();
  const std::string line =
      fmt::format("cd '{}' && PATH='{}':$PATH && ( {} ) >.out 2>.err", folder.path(), programs, command);
  const int status = std::system(line.c_str());  // NOLINT(cert-env33-c,concurrency-mt-unsafe)
  return {WEXITSTATUS(status), read_file(folder.path(".out")), read_file(folder.path(".err"))};
}

}  // namespace orrery::test
