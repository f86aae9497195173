#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "core/value.h"

namespace orrery::scenario {

inline constexpr int max_include_depth = 32;
inline constexpr int max_includes = 1000;

// Lays `layer` over `document`: first what it includes, in order, then its own keys.
void overlay(Value& document, Value layer);

// "KEY=VALUE" as a layer. The value is YAML, and its paths are relative to the working directory.
Value parse_assignment(const std::string& assignment);

// Lays an assignment over `document`. If a sweep or search varies that key, it no longer does.
void assign(Value& document, const std::string& assignment);

// A scenario file with its includes merged and the assignments applied. Its keys are not yet checked.
Value load_document(const std::filesystem::path& path, std::span<const std::string> assignments = {});

}  // namespace orrery::scenario
