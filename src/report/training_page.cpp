#include "report/training_page.h"

#include <algorithm>

#include "base/text.h"
#include "report/charts/palette.h"
#include "report/charts/plots.h"

namespace runoff {
namespace {

using training::TrainingRecord;

std::string figure_text(double value, int digits = 4) {
  return std::isnan(value) ? "-" : text("{:.{}f}", value, digits);
}

std::string headline(const TrainingRecord& record) {
  const training::Metrics& metrics = record.metrics;
  const std::string where = text("on {}", counted(record.held_out_examples, "held-out example"));
  if (!std::isnan(metrics.accuracy)) {
    return text("Accuracy {:.1f}% {}; balanced accuracy {:.1f}%, AUC {}.", 100 * metrics.accuracy,
                where, 100 * metrics.balanced_accuracy, figure_text(metrics.auc));
  }
  if (metrics.targets.size() == 1) {
    const training::TargetMetrics& only = metrics.targets[0];
    return text("R² {} {}; RMSE {:.4g}, MAE {:.4g}.", figure_text(only.r2), where, only.rmse,
                only.mae);
  }
  return metrics.targets.empty() ? "No example was held out, so the model's quality is unknown."
                                 : text("Each target {}:", where);
}

Table targets_table(const training::Metrics& metrics) {
  Table table({{"target"}, {"R²", Align::right}, {"RMSE", Align::right}, {"MAE", Align::right}});
  for (const training::TargetMetrics& target : metrics.targets) {
    table.add({{one_line(target.name, 40)},
               {figure_text(target.r2)},
               {text("{:.4g}", target.rmse)},
               {text("{:.4g}", target.mae)}});
  }
  return table;
}

Table confusion_table(const TrainingRecord& record) {
  constexpr size_t heading_room = 72;
  const size_t count = record.classes.size();
  std::vector<Column> columns{{"actual \\ predicted"}};
  for (const std::string& name : record.classes) {
    columns.push_back(
        {one_line(name, std::max<size_t>(heading_room / count, 6) - 2), Align::right});
  }
  Table table(columns);
  for (size_t actual = 0; actual < count; ++actual) {
    std::vector<Cell> cells{{one_line(record.classes[actual], 18)}};
    for (size_t predicted = 0; predicted < count; ++predicted) {
      const int64_t examples = record.metrics.confusion[actual][predicted];
      cells.push_back({std::to_string(examples), examples == 0         ? Tone::faint
                                                 : actual == predicted ? Tone::good
                                                                       : Tone::bad});
    }
    table.add(cells);
  }
  return table;
}

Chart learning_curves(const TrainingRecord& record) {
  constexpr size_t most_points = 1000;
  charts::LineChart chart{.title = "Learning curves",
                          .caption =
                              "The loss of each epoch. The dashed line marks the weights "
                              "that were kept.",
                          .x_title = "epoch",
                          .y_format = [](double loss) { return text("{:.3g}", loss); },
                          .series = {{{"training", charts::runtime_pen("native", 0)}},
                                     {{"held out", charts::runtime_pen("onnxruntime", 0)}}},
                          .dividers = {static_cast<double>(record.kept_epoch)}};
  const size_t step = record.epochs.size() / most_points + 1;
  for (size_t index = 0; index < record.epochs.size(); index += step) {
    const training::Epoch& epoch = record.epochs[index];
    for (const auto& [series, loss] :
         {std::pair(0, epoch.loss), std::pair(1, epoch.held_out_loss)}) {
      if (std::isfinite(loss)) {
        const charts::Point point{static_cast<double>(index + 1), loss};
        chart.series[series].line.push_back(point);
        if (record.epochs.size() == 1) {
          chart.series[series].marks.push_back({point, 3});
        }
      }
    }
  }
  std::erase_if(chart.series, [](const charts::Series& series) { return series.line.empty(); });
  return draw(chart);
}

}  // namespace

Table choices_table(const TrainingRecord& record) {
  Table table({{""}});
  for (const auto& [name, choice] : record.choices) {
    table.add({{name, Tone::faint}}, {choice});
  }
  return table;
}

Page training_page(const TrainingRecord& record, bool brief) {
  constexpr int64_t enough_held_out = 100;
  Page page{brief ? "" : record.model, text("Trained on {}.", record.data)};
  page.add(Paragraph{headline(record), Tone::strong});
  if (record.metrics.targets.size() > 1) {
    page.add(targets_table(record.metrics));
  }
  if (const size_t count = record.metrics.confusion.size();
      count > 0 && count <= (brief ? 12 : 50)) {
    page.add(confusion_table(record));
  }
  page.add(Paragraph{text("{} in {}; the weights are those of epoch {}.",
                          counted(std::ssize(record.epochs), "epoch"),
                          format_duration_ms(1000 * record.train_s), record.kept_epoch)});
  if (record.is_chosen_by_held_out) {
    page.add(
        Paragraph{"The held-out examples chose that epoch, so new data may score a little lower.",
                  Tone::faint});
  }
  if (record.held_out_examples > 0 && record.held_out_examples < enough_held_out) {
    page.add(Paragraph{"So few held-out examples give only a rough figure.", Tone::doubtful});
  }
  if (!brief) {
    page.add(learning_curves(record));
    page.add(Heading{"What was chosen"});
    page.add(choices_table(record));
    page.add_paragraphs(record.notes, Tone::faint);
  }
  return page;
}

}  // namespace runoff
