#pragma once

#include "gui/app/paged_window.h"
#include "gui/session/replay.h"
#include "gui/widgets/background_job.h"

namespace coreshield {

class Appearance;
class Banner;
class Settings;

/// A recording in the pages that can show one. It needs no helper, and changes nothing.
class ReplayWindow : public PagedWindow {
    Q_OBJECT

public:
    /// Reads the file as a job, and gives it to `done`.
    static void open(BackgroundJob& job, const Path& file,
                     const std::function<void(Replay::Overview)>& done);

    /// With no live window, its own menu has the theme.
    explicit ReplayWindow(Replay::Overview overview, Appearance* appearance = nullptr,
                          Settings* settings = nullptr);
    ~ReplayWindow() override;

    const recording::Recording& recording() const { return replay_.recording(); }

private:
    QWidget* makeHeader();
    void select(const CpuSet& cpus);
    void showCaveats();
    void askAndExport();
    void offerComparisons(QMenu& menu);
    /// `other` is a file, or empty for this one.
    void compare(const recording::Section& before, const Path& other,
                 const recording::Section& after = {});

    Replay replay_;
    Banner* caveats_;
    Banner* failure_;
    Banner* news_;
    BackgroundJob job_{this};
};

} // namespace coreshield
