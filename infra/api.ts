import { Stack } from 'aws-cdk-lib';
import { type CfnStage, HttpApi, HttpMethod } from 'aws-cdk-lib/aws-apigatewayv2';
import { HttpIamAuthorizer } from 'aws-cdk-lib/aws-apigatewayv2-authorizers';
import { HttpLambdaIntegration } from 'aws-cdk-lib/aws-apigatewayv2-integrations';
import { ManagedPolicy } from 'aws-cdk-lib/aws-iam';
import { Construct } from 'constructs';
import { type Role, routes } from '../shared/api/routes.ts';
import { allow } from './allow.ts';
import type { Functions } from './functions.ts';
import { logGroup } from './storage.ts';

const ACCESS_LOG = JSON.stringify({
  requestId: '$context.requestId',
  time: '$context.requestTime',
  caller: '$context.identity.userArn',
  route: '$context.routeKey',
  status: '$context.status',
  error: '$context.integrationErrorMessage',
});

export class Api extends Construct {
  readonly url: string;
  readonly policies: Record<Role, ManagedPolicy>;
  private readonly http: HttpApi;

  constructor(scope: Construct, id: string, apiName: string, functions: Functions) {
    super(scope, id);
    this.http = new HttpApi(this, 'Http', { apiName, defaultAuthorizer: new HttpIamAuthorizer() });
    this.url = this.http.apiEndpoint;

    const integration = new HttpLambdaIntegration('Function', functions.api, { scopePermissionToRoute: false });
    for (const { method, path } of Object.values(routes)) {
      this.http.addRoutes({ path, methods: [HttpMethod[method]], integration });
    }
    const stage = this.http.defaultStage?.node.defaultChild as CfnStage;
    stage.accessLogSettings = { destinationArn: logGroup(this).logGroupArn, format: ACCESS_LOG };

    this.policies = {
      viewer: this.policy('Viewer', 'viewer'),
      operator: this.policy('Operator', 'operator'),
      approver: this.policy('Approver', 'approver'),
    };
    this.policies.operator.addStatements(allow(['lambda:InvokeFunction'], [functions.kill.functionArn]));
  }

  private policy(id: string, role: Role): ManagedPolicy {
    const stack = Stack.of(this);
    const routeArns = Object.values(routes)
      .filter((route) => route.role === role || route.role === 'viewer')
      .map(({ method, path }) =>
        stack.formatArn({
          service: 'execute-api',
          resource: this.http.apiId,
          // The stage is spelled out: a `*` there would also match across the method and into the path.
          resourceName: `$default/${method}${path.replace(/\{\w+\}/g, '*')}`,
        }),
      );
    return new ManagedPolicy(this, id, {
      description: `Squall ${role}`,
      statements: [allow(['execute-api:Invoke'], routeArns), allow(['cloudformation:DescribeStacks'], [stack.stackId])],
    });
  }
}
