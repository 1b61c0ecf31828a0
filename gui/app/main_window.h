#pragma once

#include "gui/app/notifier.h"
#include "gui/app/paged_window.h"
#include "gui/app/recording_controller.h"
#include "gui/session/actions.h"

namespace coreshield {

class Appearance;
class BenchDialog;
class Notices;
class Settings;
class Tray;

/// The live window: its header and pages, and what joins them.
class MainWindow : public PagedWindow {
    Q_OBJECT

public:
    MainWindow(Session& session, Appearance& appearance, Settings& settings);
    ~MainWindow() override;

    void finish() override;

protected:
    void closeEvent(QCloseEvent* event) override;
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void addPages();
    void addBenchmark();
    void addRecordingTools();
    void rememberLayout();
    void setPace();

    Session& session_;
    Settings& settings_;
    Actions actions_;
    RecordingController recordings_;
    Notifier notifier_;
    Tray* tray_;
    Notices* notices_;
    BenchDialog* benchmark_ = nullptr; // It keeps its results while it is closed.
    bool isShown_ = true; // Unlike isVisible(), it is false while the window is minimised.
};

} // namespace coreshield
