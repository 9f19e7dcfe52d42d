"""The site's settings, as the scanner takes them."""

from chatapp.preferences.declared import Settings
from lorebook.values import ScanSettings


def scan_settings(settings: Settings, context_tokens: int | None = None) -> ScanSettings:
    """Without a context to take a share of, only the cap limits the budget."""
    budgets = [settings.lore_budget_cap] if settings.lore_budget_cap else []
    if context_tokens is not None:
        budgets.append(max(1, round(context_tokens * settings.lore_budget / 100)))
    return ScanSettings(
        depth=settings.lore_depth,
        include_names=settings.lore_include_names,
        case_sensitive=settings.lore_case_sensitive,
        match_whole_words=settings.lore_match_whole_words,
        recursive=settings.lore_recursive,
        max_recursion_steps=settings.lore_max_recursion_steps,
        min_activations=settings.lore_min_activations,
        min_activations_depth_max=settings.lore_min_activations_depth_max,
        use_group_scoring=settings.lore_use_group_scoring,
        book_order=settings.lore_book_order,
        budget=min(budgets, default=None),
    )
