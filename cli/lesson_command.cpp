#include "cli/commands.h"
#include "cli/console.h"
#include "cli/monitor_output.h"
#include "cli/password.h"
#include "cli/reports.h"
#include "cli/table.h"
#include "client/stop_request.h"
#include "system/self_placement.h"
#include "tools/lessons/run.h"

namespace coreshield {

int lessonCommand(const Options& options, Cpu cpu) {
    const lessons::Lesson lesson = options.lesson.value_or(lessons::Lesson{});
    const lessons::Script script = scriptOf(lesson);
    console::print(stderr, "\n{}\n{}\n\nPredict, while it runs: {}\n", script.title,
                   wrapped(script.situation), script.question);
    for (const std::string& choice : script.choices) {
        console::print(stderr, "  - {}\n", choice);
    }
    SelfPlacement().keepOff({cpu});
    const StopRequest interrupted;
    const auto stopIfAsked = [&](double /*share*/) {
        if (interrupted) {
            throw Error(ErrorKind::Failed, "The lesson was cancelled. Nothing is left running.");
        }
    };
    const Sample total =
        lessons::Run{lesson, cpu, withPassword, stopIfAsked, options.recording, options.label, warn}
            .perform();
    const auto outcome = lessons::Outcome::of(lesson, total);
    if (options.json) {
        Json document = summaryJson(total, {});
        document["lesson"] = toJson(lesson);
        document["as_taught"] = outcome.isAsTaught;
        printJson(document);
        return exitDone;
    }
    console::print("\n{}\n\n", wrapped(outcome.sentence));
    Table::ofFigures(outcome.causes).print("  ");
    console::print("\n{}.\n{}\n\n{}\n", script.choices.at(script.rightChoice),
                   wrapped(script.explanation), wrapped(script.remedy));
    return exitDone;
}

} // namespace coreshield
