"""The note above the buttons: what holds in this block, and who the partners are where the design discloses that."""

from markupsafe import Markup

from exchangelab.live.blocks import LENGTH, RATE, sentences, varied_topics
from exchangelab.live.play.group import Group
from exchangelab.live.play.ledger import Ledger
from exchangelab.live.play.records import Person
from exchangelab.live.screen import Screen
from exchangelab.live.words import Words
from games.levels import Level


def about_block(ledger: Ledger, person: Person, words: Words) -> Markup:
    *earlier, group = ledger.groups_of(person)
    block, currency = ledger.block(group), ledger.setup.currency
    said = []
    if group.practice:
        said.append(words.text("block_practice"))
    elif earlier and earlier[-1].practice:
        said.append(words.text("block_after_practice"))
    if earlier and ledger.block(earlier[-1]).game != block.game:
        said.append(words.text("block_new_payoffs"))
    topics = varied_topics(ledger.arm_of(group).blocks, words, currency)
    rules = sentences(block, words, currency)
    if horizon := ledger.terms(group).horizon:
        rules[LENGTH] = words.text("instructions_length_fixed", rounds=horizon)
    in_force = [rules[topic] for topic in topics if not (group.practice and topic == RATE)]
    return words.paragraph(*said) + words.paragraph(*in_force)


def disclosure(ledger: Ledger, group: Group, screen: Screen) -> Markup:
    """A seat that a bot has taken over counts as a program for as long as the bot has it."""
    words, neighbours = screen.words, ledger.arm_of(group).game.neighbours[screen.seat]
    others = [seat for place, seat in enumerate(group.seats) if place != screen.seat]
    said = [words.text(f"disclosed_{who(sum(not seat.attended for seat in others), len(others))}", count=len(others))]
    mixed = len({seat.attended for seat in others}) > 1
    if mixed and screen.level >= Level.EXPERIENTIAL:
        programs = [name for slot, name in screen.others().items() if not group.seats[neighbours[slot]].attended]
        key = "disclosed_neighbours" if programs else "disclosed_no_neighbours"
        said.append(words.text(key, names=", ".join(programs), count=len(programs)))
    return words.paragraph(*said)


def who(programs: int, total: int) -> str:
    """How the keys of some texts end."""
    if not programs:
        return "people"
    return "programs" if programs == total else "mixed"
