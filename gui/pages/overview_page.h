#pragma once

#include "gui/pages/page.h"

class QLabel;
class QPushButton;

namespace coreshield {

class Actions;
class Card;
class FigureGrid;
class TextPane;

/// The machine, the core to take, and what protecting it did.
class OverviewPage : public Page {
    Q_OBJECT

public:
    OverviewPage(Session& session, Actions& actions);

Q_SIGNALS:
    void workloadWanted();

private:
    Card* makeMap();
    void refresh() override;
    void showAdvice();
    void showFigures();
    void showNotes();

    Actions& actions_;
    Card* adviceCard_;
    QLabel* reason_;
    QPushButton* take_;
    Card* figureCard_;
    QLabel* span_;
    FigureGrid* figures_;
    Card* noteCard_;
    TextPane* notes_;
    QPushButton* run_;
    QLabel* summary_;
};

} // namespace coreshield
