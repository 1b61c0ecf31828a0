#include "gui/app/header_bar.h"

#include "gui/session/actions.h"
#include "gui/session/state_text.h"
#include "gui/style/format.h"
#include "gui/style/icons.h"
#include "gui/style/layout.h"
#include "gui/style/theme.h"
#include "gui/widgets/card.h"

#include <QComboBox>
#include <QLabel>
#include <QLineEdit>
#include <QPainter>
#include <QPushButton>
#include <QShortcut>

namespace coreshield {

class StatePill : public QLabel {
public:
    StatePill() {
        QFont bold = font();
        bold.setBold(true);
        setFont(bold);
        setObjectName("state");
    }

    void setState(State state, const QString& text) {
        state_ = state;
        setContentsMargins(state == State::Unprotected ? 10 : fontMetrics().height() + 15, 6, 10,
                           6);
        setText(text);
    }

protected:
    void paintEvent(QPaintEvent* event) override {
        const std::array colors{theme::secondaryText(palette()), theme::caution, theme::workload};
        const QColor color = colors.at(static_cast<std::size_t>(state_));
        paintPanel(*this, theme::tint(palette(), color, 0.16F),
                   theme::tint(palette(), color, 0.7F));
        if (const int side = fontMetrics().height(); state_ != State::Unprotected) {
            QPainter painter(this);
            paintSymbol(painter, {9, (height() - side) / 2, side, side},
                        state_ == State::Protected ? "shield" : "warning", color);
        }
        QLabel::paintEvent(event);
    }

private:
    State state_ = State::Unprotected;
};

HeaderBar::HeaderBar(Session& session, Actions& actions)
    : session_(session), caption_(theme::label(theme::Text::Title)), cpus_(new QComboBox),
      state_(new StatePill),
      explanation_(theme::paragraph(theme::Text::Secondary, {}, "explanation")),
      preview_(theme::button("preview", tr("Pre&view…"),
                             tr("See each change first, and choose options."))),
      other_(theme::button("resize", {}, tr("Its workloads keep running."))),
      button_(theme::button("protect", {})) {
    theme::identify(cpus_, "cpus", tr("Selected CPUs"),
                    tr("Choose a CPU, or type a list such as 2-3,6 or auto:2 (Ctrl+L)."));
    cpus_->setEditable(true);
    cpus_->setInsertPolicy(QComboBox::NoInsert);
    cpus_->setCompleter(nullptr);
    cpus_->setFont(caption_->font());
    cpus_->setFocusPolicy(Qt::StrongFocus);
    explanation_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    button_->setFont(state_->font());
    button_->setMinimumSize(fontMetrics().averageCharWidth() * 24, fontMetrics().height() * 8 / 3);
    button_->setMaximumWidth(fontMetrics().averageCharWidth() * 40);
    preview_->setMinimumHeight(button_->minimumHeight());
    other_->setMinimumHeight(button_->minimumHeight());
    other_->setMaximumWidth(button_->maximumWidth());

    QBoxLayout* layout = theme::fill(this, theme::row({caption_, cpus_}), {2, 0, 0, 0});
    layout->addStrut(fontMetrics().height() * 3);
    layout->addWidget(state_, 0, Qt::AlignVCenter);
    theme::add(layout, {{explanation_, 1}, preview_, other_, button_});

    connect(preview_, &QPushButton::clicked, &actions,
            [&actions] { actions.protect(Actions::Ask::Always); });
    connect(other_, &QPushButton::clicked, &actions, [this, &actions] {
        StateText(session_).otherShrinks ? actions.release(session_.heldCores())
                                         : actions.protect(Actions::Ask::IfNeeded);
    });
    connect(button_, &QPushButton::clicked, &actions, &Actions::toggle);
    connect(cpus_, &QComboBox::activated, this, &HeaderBar::readCpus);
    connect(cpus_->lineEdit(), &QLineEdit::editingFinished, this, &HeaderBar::readCpus);
    new QShortcut(Qt::CTRL | Qt::Key_L, this, this, [this] {
        cpus_->setFocus();
        cpus_->lineEdit()->selectAll();
    });
    connect(&session, &Session::topologyChanged, this, &HeaderBar::listCpus);
    connect(&session, &Session::selectionChanged, this, &HeaderBar::showCpus);
    connect(&session, &Session::stateChanged, this, &HeaderBar::refresh);
    listCpus();
    refresh();
}

void HeaderBar::listCpus() {
    cpus_->clear();
    for (const Cpu cpu : session_.machine().online.list()) {
        cpus_->addItem(QString::number(cpu));
    }
    showCpus();
}

void HeaderBar::readCpus() {
    if (cpus_->currentText() == qt(session_.selection().toString())) {
        return;
    }
    const auto cpus = attempt([this] {
        const std::string list = cpus_->currentText().toStdString();
        return isAutomatic(list) ? parseCpusToProtect(list) : session_.machine().parseCpus(list);
    });
    if (const Error* error = cpus.error()) {
        Q_EMIT failed(qt(error->what()));
    } else {
        Q_EMIT failed({});
        session_.select(cpus.value());
    }
    showCpus();
}

void HeaderBar::showCpus() {
    const QString list = qt(session_.selection().toString());
    const QFontMetrics metrics = cpus_->fontMetrics();
    caption_->setText(session_.selection().size() == 1 ? tr("CPU") : tr("CPUs"));
    cpus_->setCurrentIndex(cpus_->findText(list));
    cpus_->setEditText(list);
    cpus_->setFixedWidth(std::clamp(metrics.horizontalAdvance(list),
                                    metrics.horizontalAdvance("000"),
                                    metrics.horizontalAdvance("000-000,000")) +
                         46);
}

void HeaderBar::refresh() {
    const StateText text(session_);
    const bool idle = session_.isIdle();
    state_->setState(text.level, text.state);
    explanation_->setText(text.explanation);
    theme::setAvailable(*cpus_, idle);
    button_->setText(text.action);
    theme::setAvailable(*button_, text.canAct);
    theme::makePrimary(*button_, text.level == State::Unprotected);
    preview_->setVisible(text.level == State::Unprotected);
    theme::setAvailable(*preview_, idle);
    other_->setText(text.otherAction);
    other_->setVisible(!text.otherAction.isEmpty() &&
                       (idle || session_.activity() == Session::Activity::Change));
    theme::setAvailable(*other_, idle);
}

} // namespace coreshield
