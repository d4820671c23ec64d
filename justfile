set positional-arguments := true

# List the recipes
default:
    @just --list

# Start the cluster and the example, or roll them after a change
up:
    dev/up

# Remove the cluster
down:
    dev/down

# Run the tests; arguments go to pytest
test *arguments:
    dev/test "$@"

# Run the linters
lint:
    dev/lint

# Watch a stack's steps
status stack="demo":
    dev/run hybridrag status "$1" --watch

# Ask a stack a question
ask question stack="demo":
    dev/run hybridrag ask "$1" --stack "$2"

# Forward a stack's OpenSearch to 127.0.0.1:9200
forward stack="demo":
    dev/run kubectl port-forward "service/$1-opensearch" 9200

# Forward a stack's Dashboards to 127.0.0.1:5601
dashboards stack="demo":
    dev/run kubectl port-forward "service/$1-dashboards" 5601

# Follow the operator's log
logs:
    dev/run kubectl logs --namespace hybridrag-system deployment/hybridrag-operator --follow
