#include "workload/models/llm/model.h"

#include "tests/workload/llm/toy.h"

namespace orrery::test::llm {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using workload::llm::Model;

Model model_of(const std::string& yaml) {
  Model model;
  Fields::read(*document(yaml).find_path("workload.model"), [&](Fields& fields) { declare(fields, model); });
  return model;
}
Model preset(const std::string& name) { return model_of("include: models/" + name); }
Model from_file(const std::string& json, const std::string& more = "") {
  const Scratch folder;
  return model_of(fmt::format("workload: {{model: {{huggingface: {}{}}}}}", folder.write("config.json", json), more));
}

TEST(LlmModel, PresetsHaveThePublishedParameters) {
  EXPECT_EQ(parameters(preset("llama3-8b")), 8'030'261'248);
  EXPECT_EQ(parameters(preset("llama3-70b")), 70'553'706'496);
  EXPECT_EQ(parameters(preset("llama3-405b")), 405'853'388'800);
  EXPECT_EQ(parameters(preset("mixtral-8x7b")), 46'702'792'704);
  EXPECT_NEAR(active_parameters(preset("mixtral-8x7b")), 12.9e9, 0.05e9);
  EXPECT_NEAR(parameters(preset("gpt3-175b")), 174.6e9, 0.05e9);
  EXPECT_NEAR(parameters(preset("deepseek-v3")), 671e9, 0.5e9);
  EXPECT_NEAR(active_parameters(preset("deepseek-v3")), 37e9, 0.6e9);
}

TEST(LlmModel, ReadsGpt2sSpelling) {
  const Model model = from_file(R"({"model_type": "gpt2", "n_layer": 12, "n_embd": 768, "n_head": 12, "n_inner": null,
                                    "n_positions": 1024, "vocab_size": 50257})");
  EXPECT_EQ(parameters(model), 124'439'808);
}

TEST(LlmModel, ReadsExpertsAndAHeadWidthOfItsOwn) {
  // Qwen3-30B-A3B is published as 30.5 B, with 3.3 B active.
  const Model model = from_file(R"({"model_type": "qwen3_moe", "num_hidden_layers": 48, "hidden_size": 2048,
      "num_attention_heads": 32, "num_key_value_heads": 4, "head_dim": 128, "intermediate_size": 6144,
      "num_experts": 128, "num_experts_per_tok": 8, "moe_intermediate_size": 768, "vocab_size": 151936})");
  EXPECT_NEAR(parameters(model), 30.5e9, 0.05e9);
  EXPECT_NEAR(active_parameters(model), 3.3e9, 0.06e9);
}

TEST(LlmModel, KeysBesideTheFileOverrideIt) {
  const std::string file = R"({"n_layer": 12, "n_embd": 768, "n_head": 12, "vocab_size": 100})";
  EXPECT_EQ(from_file(file, ", layers: 3").layers, 3);
  EXPECT_THAT(error_of([] { from_file(R"({"hidden_size": 8})"); }), HasSubstr("num_hidden_layers is missing"));
  EXPECT_THAT(error_of([] { model_of("{include: models/llama3-8b, workload: {model: {huggingface: a.json}}}"); }),
              HasSubstr("would be overridden by models/llama3-8b"));
}

TEST(LlmModel, NemotronHasTwoMatricesAndNoBiases) {
  const Model model = from_file(R"({"model_type": "nemotron", "hidden_size": 18432, "intermediate_size": 73728,
      "num_attention_heads": 96, "num_key_value_heads": 8, "num_hidden_layers": 96, "vocab_size": 256000})");
  // Nemotron-4 340B is published as 331.6 B, and 9.4 B of embeddings.
  EXPECT_NEAR(parameters(model), 331.6e9 + 9.4e9, 0.1e9);
  EXPECT_FALSE(model.biases);
}

TEST(LlmModel, AnUnknownFamilyGetsAWarningWithTheShapeAssumed) {
  const Scratch folder;
  const auto warnings = [&](const std::string& family, const Sets& more = {}) {
    const std::string file = folder.write("config.json", R"({"n_layer": 2, "n_embd": 64, "n_head": 4, "vocab_size": 8,
                                                             "model_type": )" +
                                                             family + "}");
    return run(toy, Sets{"workload.model.huggingface=" + file} + more).warnings;
  };
  const auto says = [](const char* text) {
    return ::testing::ElementsAre(::testing::Field(&Warning::message, HasSubstr(text)));
  };
  EXPECT_THAT(warnings(R"("bert")"), says("gated_mlp: true, ffn_hidden: 4096, kv_heads: 16"));
  EXPECT_THAT(warnings(R"("bert")", {"workload.model.gated_mlp=false"}), says("gated_mlp: false"));
  EXPECT_THAT(warnings("null"), says("causal decoder"));
  EXPECT_TRUE(warnings(R"("llama")").empty());
  EXPECT_TRUE(warnings(R"("gpt2")").empty());
}

TEST(LlmModel, RefusesExpertsThatItCannotRead) {
  const auto with = [](const std::string& keys) {
    return from_file(R"({"n_layers": 2, "d_model": 64, "n_heads": 4, "vocab_size": 8, )" + keys + "}");
  };
  EXPECT_THAT(error_of([&] { with(R"("ffn_config": {"moe_num_experts": 16})"); }), HasSubstr("ffn_config describes"));
  EXPECT_THAT(error_of([&] { with(R"("moe_num_experts": 16)"); }), HasSubstr("moe_num_experts describes"));
  EXPECT_THAT(error_of([&] { with(R"("num_experts": 4, "num_experts_per_tok": 2, "moe_layers": [1])"); }),
              HasSubstr("moe_layers describes"));
  EXPECT_EQ(with(R"("use_moe": false, "moe_k": null, "n_experts": 0, "moe_aux_loss_coef": 0.01)").experts, 0);
}

TEST(LlmLayout, ErrorsSayWhichNumbersWouldWork) {
  const auto error = [](const Sets& sets) {
    return error_of(toy, Sets{"accelerators=24", "workload.batch.global=48"} + sets);
  };
  EXPECT_THAT(error({"workload.parallel.tensor=6"}), HasSubstr("does not divide the model's 16 heads. Try 4 or 8."));
  EXPECT_THAT(error({"workload.parallel={tensor: 2, pipeline: 5}"}),
              HasSubstr("Try 4 or 6. Or set accelerators to 20 or 30."));
  EXPECT_THAT(error({"workload.parallel.pipeline=24"}), HasSubstr("only 16 layers. Try 12."));
  EXPECT_THAT(error({"workload.parallel={pipeline: 4, virtual_stages: 5}"}), HasSubstr("Try 4 or fewer."));
  EXPECT_THAT(error({"workload.batch.global=50"}), HasSubstr("Try 48 or 72."));
  EXPECT_THAT(error({"workload.batch.micro=3"}), HasSubstr("2 sequences. Try 2."));
  EXPECT_THAT(error({"workload.model.experts=8", "workload.parallel.expert=3"}), HasSubstr("8 experts. Try 2 or 4."));
  EXPECT_THAT(error({"workload.parallel={zero: 3, shard: 5}"}), HasSubstr("Try 4 or 6."));
  EXPECT_THAT(error({"workload.batch.global=480000000"}), HasSubstr("counts sequences, not tokens"));
  EXPECT_THAT(error({"workload.overlap=[tenser]"}),
              AllOf(HasSubstr("workload.overlap"), HasSubstr("Did you mean tensor?")));
}

TEST(LlmFigures, MfuFollowsItsFormula) {
  const Result result = run(toy);
  const double flops = 6 * 8 * tokens * (16 * 12 * hidden * hidden + 1024 * hidden + 16 * tokens * 2 * hidden);
  EXPECT_THAT(figure(result, "model_flops"), close_to(flops));
  EXPECT_THAT(figure(result, "mfu"), close_to(flops / (result.step_time.seconds() * 4 * 1e12)));
  EXPECT_THAT(figure(result, "tokens_per_s"), close_to(8 * tokens / result.step_time.seconds()));
}

TEST(LlmFigures, GoodputPaysForCheckpointsAndLostWork) {
  const double work_days = 1e6 * seconds({}) / 86'400;  // a million steps
  const Sets run_of{"workload.training={tokens: 4096e6, checkpoint: 10s}"};
  const Result safe = run(toy, run_of + Sets{"workload.training.checkpoint_interval=90s"});
  EXPECT_THAT(figure(safe, "goodput"), close_to(0.9));
  EXPECT_THAT(figure(safe, "days_to_train"), close_to(work_days / 0.9));
  // One failure in 2,000,000 s. Young's interval is √(2 × 10 s × 2e6 s), and the loss is twice 10 s in each.
  const Result failing =
      run(toy, run_of + Sets{fmt::format("workload.training.failures_per_accelerator_year={}", 365.25 * 86'400 / 8e6)});
  EXPECT_THAT(figure(failing, "checkpoint_interval_s"), close_to(std::sqrt(4e7), 0.01));
  EXPECT_THAT(1 - figure(failing, "goodput"), close_to(20 / std::sqrt(4e7), 0.01));
}

}  // namespace
}  // namespace orrery::test::llm
