#pragma once

#include <filesystem>

#include "core/error.h"
#include "workload/models/llm/model.h"

namespace orrery::workload::llm {

// The model in a config.json, or in the one inside a folder. A width that the file leaves open is 0.
Model read_huggingface(std::filesystem::path path);

// Says what shape was assumed, if the model came from a file of an unknown family.
void warn_of_guesses(const Model& model, Warnings& warnings);

}  // namespace orrery::workload::llm
