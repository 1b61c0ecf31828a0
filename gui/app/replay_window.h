#pragma once

#include "gui/app/paged_window.h"
#include "gui/session/replay.h"

#include <thread>

namespace coreshield {

class Appearance;
class Banner;
class Settings;

/// A recording in the pages that can show one. It needs no helper, and changes nothing.
class ReplayWindow : public PagedWindow {
    Q_OBJECT

public:
    /// Throws if the file cannot be opened. With no live window, its own menu has the theme.
    explicit ReplayWindow(const Path& file, Appearance* appearance = nullptr,
                          Settings* settings = nullptr);
    ~ReplayWindow() override;

    const recording::Recording& recording() const { return replay_.recording(); }

private:
    using IsCancelled = std::function<bool()>;

    QWidget* makeHeader();
    void showCaveats();
    void askAndExport();
    void offerComparisons(QMenu& menu);
    /// `other` is a file, or empty for this one.
    void compare(const recording::Section& before, const Path& other,
                 const recording::Section& after = {});
    /// Runs `job` on a thread, behind a dialog that can cancel it, and then `done` if it succeeded.
    void perform(const QString& what, const std::function<void(const IsCancelled&)>& job,
                 const std::function<void()>& done);

    Replay replay_;
    Banner* caveats_;
    Banner* failure_;
    Banner* news_;
    std::jthread worker_;
};

} // namespace coreshield
