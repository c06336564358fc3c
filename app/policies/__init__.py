"""Bandit policies: evidence in, a probability for each ad out.

Counts become shares in three pure steps. `review` studies the hourly counts and is slow; `gather`
joins fresh totals to the last review; `Policy.probabilities` turns that evidence into shares.
Arrays hold the ads along their last axis, and may have leading axes of independent runs.
"""

from app.policies.classic_thompson import ClassicThompson
from app.policies.delay import DELAY_BUCKETS, delay_bucket
from app.policies.epsilon_greedy import EpsilonGreedy
from app.policies.even import Random
from app.policies.evidence import Evidence, Record, gather
from app.policies.gradient import Gradient
from app.policies.names import POLICIES, AnyPolicy, parse_policy
from app.policies.policy import Policy
from app.policies.review import MEMORY_HOURS, Review, review
from app.policies.softmax import Softmax
from app.policies.tally import Floats, Mask, Shares, Tally
from app.policies.thompson import Thompson
from app.policies.ucb import Ucb

__all__ = [
    "DELAY_BUCKETS",
    "MEMORY_HOURS",
    "POLICIES",
    "AnyPolicy",
    "ClassicThompson",
    "EpsilonGreedy",
    "Evidence",
    "Floats",
    "Gradient",
    "Mask",
    "Policy",
    "Random",
    "Record",
    "Review",
    "Shares",
    "Softmax",
    "Tally",
    "Thompson",
    "Ucb",
    "delay_bucket",
    "gather",
    "parse_policy",
    "review",
]
