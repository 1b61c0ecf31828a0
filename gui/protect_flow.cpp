#include "gui/protect_flow.h"

#include "gui/widgets/protect_dialog.h"

namespace coreshield {

ProtectFlow::ProtectFlow(HelperLink& link, QWidget* window) : link_(link), window_(window) {
    connect(&link_, &HelperLink::previewed, this, &ProtectFlow::onPreview);
}

void ProtectFlow::start(const CpuSet& cpus, Pid workload, Ask ask) {
    if (!awaited_) {
        awaited_ = ask;
        cpus_ = cpus;
        workload_ = workload;
        link_.preview(cpus_, {});
    }
}

void ProtectFlow::onPreview(const Result<Preview>& result) {
    const auto ask = std::exchange(awaited_, std::nullopt);
    if (const Error* error = result.error()) {
        Q_EMIT failed(*error);
        return;
    }
    Preview preview = result.value();
    std::erase_if(preview.residents,
                  [this](const Resident& each) { return each.pid == workload_; });
    // Whoever has picked a workload has said which resident is to stay.
    const bool mustDecide =
        !preview.warnings.empty() || (workload_ == 0 && !preview.residents.empty());
    if (ask == Ask::IfNeeded && !mustDecide) {
        request({}, {});
        return;
    }
    if (ask) {
        openDialog();
    }
    if (dialog_) {
        dialog_->setPreview(preview);
        dialog_->open();
    }
}

void ProtectFlow::openDialog() {
    dialog_ = new ProtectDialog(cpus_, window_);
    dialog_->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog_, &ProtectDialog::optionsChanged, this,
            [this] { link_.preview(cpus_, dialog_->options()); });
    connect(dialog_, &QDialog::accepted, this,
            [this] { request(dialog_->options(), dialog_->kept()); });
    connect(dialog_, &QDialog::finished, this, [this] { dialog_.clear(); }, Qt::QueuedConnection);
}

void ProtectFlow::request(const ProtectOptions& options, std::vector<Resident> kept) {
    if (workload_ != 0) {
        kept.insert(kept.begin(), {.pid = workload_, .cpus = cpus_});
    }
    Q_EMIT requested();
    link_.protect(cpus_, options, std::move(kept));
}

} // namespace coreshield
